#include "sources/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <system_error>

#include "ringfeed/error.hpp"

namespace ringfeed::sources {
namespace {

constexpr std::int64_t max_file_bytes = std::int64_t{1} << 31;

/// Wraps around for dates that are centuries away, which files do have.
std::uint64_t nanoseconds(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

FileStamp stamp_of(const struct stat& status) {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  // File times move in kernel ticks, and on some file systems in whole seconds or two.
  const std::uint64_t grain = status.st_ctim.tv_nsec == 0 ? 2'100'000'000 : 25'000'000;
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .size = status.st_size,
          .modified_ns = nanoseconds(status.st_mtim),
          .changed_ns = nanoseconds(status.st_ctim),
          .settled = nanoseconds(now) > nanoseconds(status.st_ctim) + grain};
}

[[noreturn]] void fail() {
  const int code = errno;
  const auto cause = std::generic_category().message(code);
  // These say nothing about the file, so on_error="skip" must not hide them.
  if (code == EMFILE || code == ENFILE || code == ENOMEM) throw DaemonError("the daemon cannot read files: " + cause);
  throw DataError(cause);
}

}  // namespace

FileStamp FileStamp::of(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? stamp_of(status) : FileStamp();
}

bool FileStamp::vouches_for(const std::string& path) const { return settled && *this == of(path); }

FileContent::FileContent(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would hold this worker for ever.
  const int fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) fail();
  const std::unique_ptr<const int, void (*)(const int*)> closer(&fd, [](const int* open) { ::close(*open); });

  struct stat status{};
  if (::fstat(fd, &status) != 0) fail();
  if (!S_ISREG(status.st_mode)) throw DataError("it is not a regular file");
  if (status.st_size > max_file_bytes) {
    throw DataError(fmt::format("it has {} bytes, and the limit is {}", status.st_size, max_file_bytes));
  }
  stamp_ = stamp_of(status);

  // pread, not mmap: a mapped file that someone truncates raises SIGBUS, which would end the daemon.
  const auto expected = static_cast<std::size_t>(status.st_size);
  buffer_ = std::make_unique_for_overwrite<std::byte[]>(expected);
  while (size_ < expected) {
    const auto got = ::pread(fd, &buffer_[size_], expected - size_, static_cast<off_t>(size_));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail();
    if (got > 0) size_ += static_cast<std::size_t>(got);
  }
}

}  // namespace ringfeed::sources
