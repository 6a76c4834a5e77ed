#pragma once

#include <cstddef>
#include <memory>

#include "wire/fd.hpp"

namespace ringfeed::wire {

/// An empty memfd that can be sealed. `label` shows in /proc, and names nothing in any file system.
Fd create_memory(const char* label);

/// Forbids resizing for good, so that no mapping of it can raise SIGBUS. Unless `writable`, forbids writing too.
void seal(const Fd& memory, bool writable);

/// A sealed, writable memfd with all its pages allocated, since one that could not be had later would be a SIGBUS.
Fd allocate_memory(const char* label, std::size_t bytes);

/// The size of a memfd from a peer. Throws unless it is sealed as `seal` would.
std::size_t sealed_size(const Fd& memory, bool writable);

/// Maps the first `size` bytes, until the last copy of the pointer is gone. The mapping outlives the descriptor.
std::shared_ptr<std::byte> map(const Fd& memory, std::size_t size, bool writable);

}  // namespace ringfeed::wire
