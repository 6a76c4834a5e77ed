#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace ringfeed::spec {

/// For memory that is about to be written for the first time, where faults on small pages would take longer than the
/// writing. This is only advice, and may fail.
inline void advise_huge_pages(void* start, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, start, bytes)) ::madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

template <class T>
void reserve_huge_pages(std::vector<T>& items, std::size_t count) {
  if (count <= items.capacity()) return;
  items.reserve(count);
  advise_huge_pages(items.data(), count * sizeof(T));
}

}  // namespace ringfeed::spec
