#include "wire/blob.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>

#include "spec/fingerprint.hpp"
#include "wire/memory.hpp"

namespace ringfeed::wire {

struct Blob::State {
  Fd memory;
  std::size_t size = 0;

  std::recursive_mutex mutex;
  std::shared_ptr<std::byte> mapping;
  std::string fingerprint;
};

Blob::Blob(Fd memory) {
  const auto size = sealed_size(memory, false);
  if (size == 0) return;
  state_ = std::make_shared<State>();
  state_->memory = std::move(memory);
  state_->size = size;
}

Blob Blob::copy_of(std::span<const std::byte> bytes) {
  BlobWriter writer;
  writer.append(bytes);
  return std::move(writer).finish();
}

Fd Blob::fd() const { return state_ ? state_->memory : Fd(); }

std::size_t Blob::size() const { return state_ ? state_->size : 0; }

std::span<const std::byte> Blob::bytes() const {
  if (!state_) return {};
  const std::scoped_lock lock(state_->mutex);
  if (!state_->mapping) state_->mapping = map(state_->memory, state_->size, false);
  return {state_->mapping.get(), state_->size};
}

std::string Blob::fingerprint() const {
  if (!state_) return "none";
  const std::scoped_lock lock(state_->mutex);
  if (state_->fingerprint.empty()) state_->fingerprint = spec::Fingerprint().add(bytes()).str();
  return state_->fingerprint;
}

std::string Blob::identity() const {
  if (!state_) return "none";
  struct stat status{};
  if (::fstat(state_->memory.get(), &status) != 0) fail("examine shared memory");
  // With the time of its last write, because inode numbers of memfds may wrap around.
  return fmt::format("{}@{}.{}", status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void BlobWriter::append(std::span<const std::byte> bytes) {
  // write, not a mapping: it takes no page faults, and a mapping that a fork had copied would prevent the seal.
  while (!bytes.empty()) {
    if (!memory_) memory_ = create_memory("ringfeed-data");
    const auto written = ::write(memory_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail("write to shared memory");
    if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

Blob BlobWriter::finish() && {
  if (!memory_) return {};
  seal(memory_, false);
  return Blob(std::move(memory_));
}

}  // namespace ringfeed::wire
