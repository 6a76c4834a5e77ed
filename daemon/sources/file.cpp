#include "sources/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <system_error>

#include "ringfeed/error.hpp"
#include "sources/stalls.hpp"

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

int open_to_read(const std::string& path) {
  const StorageCall call;
  // Without O_NONBLOCK, opening a named pipe would hold this worker for ever.
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY;
  int fd = ::open(path.c_str(), flags | O_NONBLOCK);
  // With it, a file is refused while a file server holds a lease on it, which the kernel is now taking back.
  if (fd < 0 && errno == EWOULDBLOCK) fd = static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags)));
  return fd;
}

}  // namespace

FileStamp FileStamp::of(const std::string& path) {
  const StorageCall call;
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? stamp_of(status) : FileStamp();
}

bool FileStamp::vouches_for(const std::string& path) const { return settled && *this == of(path); }

bool FileStamp::matches(FileStamp other) const {
  other.settled = settled;
  return *this == other;
}

File::File(const std::string& path) : File(open_to_read(path)) {}

std::optional<File> File::open_if_present(const std::string& path) {
  const int fd = open_to_read(path);
  if (fd < 0 && errno == ENOENT) return {};
  return File(fd);
}

File::File(int fd) : fd_(fd) {
  if (fd < 0) fail();
  closer_ = {nullptr, [fd](void*) { ::close(fd); }};
  struct stat status{};
  if (::fstat(fd, &status) != 0) fail();
  if (!S_ISREG(status.st_mode)) throw DataError("it is not a regular file");
  stamp_ = stamp_of(status);
}

std::size_t File::read_some(std::uint64_t offset, std::span<std::byte> out) const {
  // pread, not mmap: a mapped file that someone truncates raises SIGBUS, which no decoder could be left at.
  const StorageCall call;
  std::size_t done = 0;
  while (done < out.size()) {
    const auto got = ::pread(fd_, &out[done], out.size() - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail();
    if (got > 0) done += static_cast<std::size_t>(got);
  }
  return done;
}

void File::read(std::uint64_t offset, std::span<std::byte> out) const {
  if (read_some(offset, out) == out.size()) return;
  throw DataError(fmt::format("it is cut short: it should reach to byte {}", offset + out.size()));
}

void File::warm(std::uint64_t offset, std::uint64_t size) const {
  if (offset >= this->size() || size == 0) return;
  const auto end = offset + std::min(size, this->size() - offset);
  // The kernel takes advice only for about its read-ahead window at a time.
  constexpr std::uint64_t window = 128 << 10;
  {
    const StorageCall call;
    for (auto at = offset; at < end; at += window)
      ::posix_fadvise(fd_, static_cast<off_t>(at), static_cast<off_t>(std::min(window, end - at)), POSIX_FADV_WILLNEED);
  }
  std::byte last{};
  read_some(end - 1, {&last, 1});
}

void File::require_unchanged_since(const FileStamp& earlier) const {
  struct stat status{};
  if (::fstat(fd_, &status) != 0) fail();
  if (!earlier.matches(stamp_of(status))) throw DataError("the file changed while it was being read");
}

FileContent::FileContent(const File& file, std::int64_t offset, std::int64_t size)
    : offset_(offset), stamp_(file.stamp()) {
  if (size > max_file_bytes) throw DataError(fmt::format("it has {} bytes, and the limit is {}", size, max_file_bytes));
  const auto expected = static_cast<std::size_t>(size);
  buffer_ = std::make_unique_for_overwrite<std::byte[]>(expected);
  size_ = file.read_some(static_cast<std::uint64_t>(offset), {buffer_.get(), expected});
}

}  // namespace ringfeed::sources
