#include "server/machine.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace ringfeed::server {
namespace {

namespace fs = std::filesystem;

/// This process's cgroups for a controller, with all their ancestors, in both versions of the hierarchy.
std::vector<fs::path> cgroups(const std::string& controller) {
  std::vector<fs::path> directories;
  std::ifstream file("/proc/self/cgroup");
  for (std::string id, names, path; getline(file, id, ':') && getline(file, names, ':') && getline(file, path);) {
    if (!names.empty() && !(',' + names + ',').contains(',' + controller + ',')) continue;
    auto directory = directories.emplace_back(fs::path("/sys/fs/cgroup") / names);
    for (const auto& part : fs::path(path).relative_path()) directories.push_back(directory /= part);
  }
  return directories;
}

/// The numbers that a file begins with. "max" is none.
std::vector<double> numbers_in(const fs::path& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  for (double number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

}  // namespace

cpu_set_t cpus_of(pid_t pid) {
  cpu_set_t cpus;
  if (::sched_getaffinity(pid, sizeof cpus, &cpus) != 0) CPU_ZERO(&cpus);
  return cpus;
}

int usable_cpus(const cpu_set_t& cpus) {
  double count = CPU_COUNT(&cpus);
  for (const auto& directory : cgroups("cpu")) {
    std::vector<double> quota_and_period;
    for (const auto* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
      for (const auto number : numbers_in(directory / name)) quota_and_period.push_back(number);
    }
    if (quota_and_period.size() == 2) count = std::min(count, std::ceil(quota_and_period[0] / quota_and_period[1]));
  }
  return std::max(static_cast<int>(count), 1);
}

std::size_t usable_memory() {
  auto bytes = static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  for (const auto& directory : cgroups("memory")) {
    for (const auto* name : {"memory.max", "memory.limit_in_bytes"}) {
      for (const auto limit : numbers_in(directory / name)) bytes = std::min(bytes, limit);
    }
  }
  return static_cast<std::size_t>(bytes);
}

}  // namespace ringfeed::server
