#pragma once

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <string>

#include "wire/fd.hpp"

namespace ringfeed::test {

/// A forked process, which is killed with this object. The parent must have no other thread.
class Child {
 public:
  explicit Child(const std::function<void()>& work) : process_(::fork()) {
    if (process_ < 0) wire::fail("fork");
    if (process_ > 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      work();
    } catch (const std::exception& error) {
      fmt::print(stderr, "process {}: {}\n", ::getpid(), error.what());
    }
    ::_exit(1);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    signal(SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(process_, nullptr, 0));
  }

  pid_t process() const { return process_; }
  void signal(int number) const { ::kill(process_, number); }
  bool has_ended() const {
    siginfo_t end{};
    return ::waitid(P_PID, process_, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0;
  }

 private:
  const pid_t process_;
};

/// An object that later children share with this process.
template <class T>
std::shared_ptr<T> share_with_children() {
  auto* memory = ::mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) wire::fail("map memory");
  return {new (memory) T(), [](T* object) { ::munmap(object, sizeof(T)); }};
}

/// What a process holds, as /proc tells.
struct Holdings {
  explicit Holdings(pid_t process) {
    namespace fs = std::filesystem;
    const fs::path root = fmt::format("/proc/{}", process);
    threads = std::distance(fs::directory_iterator(root / "task"), {});
    for (std::error_code closed; const auto& entry : fs::directory_iterator(root / "fd")) {
      ++descriptors;
      memfds += fs::read_symlink(entry, closed).string().contains("memfd:") ? 1 : 0;
    }
    std::ifstream maps(root / "maps");
    for (std::string line; getline(maps, line);) memfds += line.contains("memfd:") ? 1 : 0;
    std::ifstream status(root / "status");
    for (std::string word; status >> word;) {
      if (word == "RssAnon:") status >> private_kib;
    }
  }

  bool counts_within(const Holdings& earlier, long slack) const {
    return std::max({descriptors - earlier.descriptors, threads - earlier.threads, memfds - earlier.memfds}) <= slack;
  }
  std::string str() const {
    return fmt::format("{} descriptors, {} threads, {} memfd entries, {} KiB private", descriptors, threads, memfds,
                       private_kib);
  }

  long descriptors = 0;
  long threads = 0;
  long memfds = 0;  ///< Descriptors and mappings.
  long private_kib = 0;
};

}  // namespace ringfeed::test
