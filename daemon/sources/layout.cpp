#include "sources/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "ringfeed/error.hpp"
#include "sources/elements.hpp"

namespace ringfeed::sources {
namespace {

constexpr std::size_t max_elements = std::size_t{1} << 56;

}  // namespace

Coords checked_extents(std::string_view what, std::span<const std::int64_t> extents, std::size_t axes,
                       std::size_t limit) {
  if (extents.size() != axes) throw DataError(fmt::format("its {} has {} axes, not {}", what, extents.size(), axes));
  Coords checked{};
  auto room = limit;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    checked.at(axis) = extents[axis];
    if (extents[axis] < 1) throw DataError(fmt::format("its {} {} is empty", what, extents));
    room /= static_cast<std::size_t>(extents[axis]);
  }
  if (room == 0) throw DataError(fmt::format("its {} {} is beyond the limit of {} elements", what, extents, limit));
  return checked;
}

Coords Layout::grid() const {
  Coords counts{};
  for (std::size_t axis = 0; axis < axes; ++axis) counts[axis] = (shape[axis] - 1) / chunk[axis] + 1;
  return counts;
}

void Layout::set_dtype(std::string_view notation) {
  std::optional<DType> known;
  if (notation.size() >= 3 && notation.find_first_of("<>|") == 0) {
    std::size_t bytes = 0;
    const auto* end = notation.data() + notation.size();
    if (std::from_chars(notation.data() + 2, end, bytes).ptr == end) known = dtype_of(notation[1], bytes);
  }
  if (!known) throw UnsupportedError(fmt::format("the dtype \"{:.40}\" is not supported", notation));
  dtype = *known;
  big_endian = notation[0] == '>';
}

void Layout::set_shape(std::span<const std::int64_t> extents) {
  axes = extents.size();
  if (axes < 1 || axes > spec::max_array_axes) {
    throw UnsupportedError(fmt::format("it has {} axes, and 1 to {} are supported", axes, spec::max_array_axes));
  }
  shape = checked_extents("shape", extents, axes, max_elements);
}

void Layout::set_chunk(std::span<const std::int64_t> extents) {
  chunk = checked_extents("chunk shape", extents, axes, max_chunk_bytes / size_of(dtype));
}

void Layout::set_fortran_order() { std::ranges::reverse(std::span(order).first(axes)); }

Layout read_layout(const std::string& path, std::size_t cached_bytes) {
  std::error_code told_by_file;
  return std::filesystem::is_directory(path, told_by_file) ? read_directory_layout(path)
                                                           : read_flat_layout(path, cached_bytes);
}

}  // namespace ringfeed::sources
