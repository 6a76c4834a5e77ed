#include "sources/mapping.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <system_error>

#include "ringfeed/error.hpp"

namespace ringfeed::sources {
namespace {

std::atomic<int> mappings_alive = 0;
thread_local std::atomic<sigjmp_buf*> way_out = nullptr;

/// Touching a mapped page that the file no longer has raises SIGBUS, which would end every job on the node.
void on_bus_error(int signal) {
  // Having the jump restore the mask would take a system call for each read.
  sigset_t own;
  ::sigemptyset(&own);
  ::sigaddset(&own, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  if (auto* target = way_out.exchange(nullptr)) ::siglongjmp(*target, 1);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

Mapping::Mapping(const std::string& path) : path_(path) {
  [[maybe_unused]] static const auto installed = [] {
    struct sigaction action{};
    action.sa_handler = on_bus_error;
    return ::sigaction(SIGBUS, &action, nullptr);
  }();
  if (mappings_alive >= max_alive) throw DataError("too many files are mapped");
  const File file(path);
  auto* memory = ::mmap(nullptr, file.size(), PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) throw DataError(std::generic_category().message(errno));
  stamp_ = file.stamp();
  bytes_ = {static_cast<std::byte*>(memory), file.size()};
  ++mappings_alive;
}

Mapping::~Mapping() {
  ::munmap(bytes_.data(), bytes_.size());
  --mappings_alive;
}

// The stamp need not be settled, since what is written to the file shows through.
bool Mapping::is_current() const { return stamp_.matches(FileStamp::of(path_)); }

bool Mapping::read(const std::function<void(const std::byte*)>& copy) const {
  sigjmp_buf target;
  if (sigsetjmp(target, 0) != 0) return false;
  way_out = &target;
  copy(bytes_.data());
  way_out = nullptr;
  return true;
}

}  // namespace ringfeed::sources
