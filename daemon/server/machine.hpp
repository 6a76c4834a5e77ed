#pragma once

#include <sched.h>
#include <sys/types.h>

#include <cstddef>

namespace ringfeed::server {

/// The CPUs that a process may run on. 0 is this one. Empty if the process cannot be seen.
cpu_set_t cpus_of(pid_t pid);

/// How many of `cpus` this process can keep busy under its cgroups' quotas.
int usable_cpus(const cpu_set_t& cpus);

/// The machine's memory, or less under a cgroup limit.
std::size_t usable_memory();

}  // namespace ringfeed::server
