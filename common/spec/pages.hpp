#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ringfeed::spec {

/// For memory that is about to be written for the first time, where faults on small pages would take longer than the
/// writing. This is only advice, and may fail.
inline void advise_huge_pages(void* start, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, start, bytes)) ::madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

/// For a vector or a string.
void reserve_huge_pages(auto& items, std::size_t count) {
  items.reserve(count);
  advise_huge_pages(items.data(), count * sizeof *items.data());
}

inline std::vector<std::uint8_t> copy_to_huge_pages(std::span<const std::uint8_t> bytes) {
  std::vector<std::uint8_t> copy;
  reserve_huge_pages(copy, bytes.size());
  copy.assign_range(bytes);
  return copy;
}

}  // namespace ringfeed::spec
