#include "engine/crashes.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "ringfeed/error.hpp"

namespace ringfeed::engine {
namespace {

thread_local std::atomic<wire::CrashEntries*> suspects_log = nullptr;
thread_local std::atomic<std::uint64_t> suspect = 0;

std::array<struct sigaction, NSIG> earlier_actions;

void on_crash(int signal, siginfo_t* cause, void*) {
  const bool is_fault = cause->si_code > 0;
  // A signal from outside, such as that of systemd's watchdog, is no sample's doing.
  if (auto* log = suspects_log.load(); log != nullptr && (is_fault || cause->si_pid == ::getpid())) {
    for (auto& entry : *log) {
      if (std::uint64_t empty = 0; entry.compare_exchange_strong(empty, suspect)) break;
    }
  }
  ::sigaction(signal, &earlier_actions[signal], nullptr);
  if (!is_fault) std::raise(signal);  // A fault comes again by itself, with its address for the core dump.
}

}  // namespace

Crashes::Crashes(const wire::Fd& log) : log_(wire::map_crash_log(log)) {
  [[maybe_unused]] static const bool installed = [] {
    struct sigaction action{};
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (const int signal : {SIGSEGV, SIGILL, SIGFPE, SIGABRT}) ::sigaction(signal, &action, &earlier_actions[signal]);
    return true;
  }();
  for (const std::uint64_t entry : *log_) {
    if (entry != 0) known_.push_back(entry);
  }
  std::ranges::sort(known_);
}

void Crashes::Witness::begin(std::int64_t index) const {
  if (crashes_ == nullptr) return;
  const auto entry = static_cast<std::uint64_t>(index) + 1;
  if (std::ranges::binary_search(crashes_->known_, entry)) {
    throw DataError("the daemon has crashed on it. That is a bug in ringfeed or in a decoder: please report the file");
  }
  suspect.store(entry, std::memory_order::relaxed);
  suspects_log.store(crashes_->log_.get(), std::memory_order::relaxed);
}

Crashes::Witness::~Witness() { suspects_log.store(nullptr, std::memory_order::relaxed); }

}  // namespace ringfeed::engine
