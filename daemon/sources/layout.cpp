// The limits that all layouts keep to, and the headers of .npy and IDX files.

#include "sources/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "ringfeed/error.hpp"
#include "sources/elements.hpp"
#include "sources/file.hpp"

namespace ringfeed::sources {
namespace {

constexpr std::size_t max_elements = std::size_t{1} << 56;
constexpr std::size_t max_header_bytes = 1 << 16;

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// All that follows a key in the Python dict of a .npy header.
std::string_view npy_value(std::string_view header, std::string_view key) {
  const auto at = header.find(key);
  if (at == std::string_view::npos) throw DataError(fmt::format("its .npy header has no {}", key));
  return skip(skip(header.substr(at + key.size()), "'\" "), ": ");
}

std::vector<std::int64_t> npy_shape(std::string_view text) {
  std::vector<std::int64_t> shape;
  // Python 2 put an L behind long integers.
  for (text = skip(text, "( "); !text.starts_with(')'); text = skip(text, "L, ")) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc()) throw DataError("the shape in its .npy header is damaged");
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  }
  return shape;
}

/// Returns what follows the header.
std::span<std::byte> parse_npy(std::span<std::byte> bytes, Layout& layout) {
  take_number(bytes, 6, true);
  const auto version = take_number(bytes, 2, true) >> 8;
  if (version < 1 || version > 3) throw UnsupportedError(fmt::format(".npy version {} is not supported", version));
  const auto length = take_number(bytes, version == 1 ? 2 : 4, false);
  if (length > bytes.size()) throw DataError("its .npy header is cut short, or too long");
  const auto header = as_text(bytes.first(length));

  auto notation = npy_value(header, "descr");
  if (notation.starts_with('[')) throw UnsupportedError("a structured dtype is not supported");
  notation = skip(notation, "'\"");
  layout.set_dtype(notation.substr(0, notation.find_first_of("'\"")));
  layout.set_shape(npy_shape(npy_value(header, "shape")));
  const auto fortran = npy_value(header, "fortran_order");
  if (fortran.starts_with("True")) {
    layout.set_fortran_order();
  } else if (!fortran.starts_with("False")) {
    throw DataError("the fortran_order in its .npy header is damaged");
  }
  return bytes.subspan(length);
}

/// Returns what follows the header.
std::span<std::byte> parse_idx(std::span<std::byte> bytes, Layout& layout) {
  constexpr std::array<std::string_view, 7> types{">u1", ">i1", "", ">i2", ">i4", ">f4", ">f8"};
  const auto type = bytes.size() < 4 ? types.size() : take_number(bytes, 3, true) - 8;
  if (type >= types.size() || types[type].empty()) {
    throw DataError("it is not a .npy file, an IDX file, or the directory of a Zarr or N5 array");
  }
  layout.set_dtype(types[type]);
  std::vector<std::int64_t> shape(take_number(bytes, 1, true));
  for (auto& extent : shape) extent = static_cast<std::int64_t>(take_number(bytes, 4, true));
  layout.set_shape(shape);
  return bytes;
}

/// Cuts a flat file into chunks of whole rows, or of parts of one where rows are huge.
void choose_chunk(Layout& layout, std::size_t cached_bytes) {
  const auto total = layout.bytes_in(layout.shape);
  const auto row = total / static_cast<std::size_t>(layout.shape[0]);
  auto bytes = std::clamp<std::size_t>(row, total <= cached_bytes ? 256 << 10 : 4 << 10, 16 << 20);
  // In Fortran order a chunk takes one read per column, however many rows it has.
  if (layout.order != c_order) bytes = 32 << 20;
  if (!layout.codecs.empty()) bytes = total;
  auto room = static_cast<std::int64_t>(bytes / size_of(layout.dtype));
  Coords chunk{};
  for (auto axis = layout.axes; axis-- > 0; room /= chunk[axis]) chunk[axis] = std::min(layout.shape[axis], room);
  layout.set_chunk(std::span(chunk).first(layout.axes));
}

Layout read_flat_layout(const std::string& path, std::size_t cached_bytes) {
  Layout layout{.path = path};
  const File file(path);
  const Buffer start(max_header_bytes);
  auto bytes = start.bytes.first(file.read_some(0, start.bytes));
  std::array<std::byte, 1024> unzipped{};
  if (as_text(bytes).starts_with("\x1f\x8b")) {
    bytes = std::span(unzipped).first(gunzip_start(bytes, unzipped));
    layout.codecs = {Codec::gzip};
  }
  const auto data = as_text(bytes).starts_with("\x93NUMPY") ? parse_npy(bytes, layout) : parse_idx(bytes, layout);
  layout.header_bytes = bytes.size() - data.size();
  layout.metadata = fmt::format("{} {}", layout.codecs.size(), as_text(bytes.first(layout.header_bytes)));

  const auto size = layout.header_bytes + layout.bytes_in(layout.shape);
  if (layout.codecs.empty() && file.size() < size) {
    throw DataError(fmt::format("it is cut short: it has {} bytes, and its header promises {}", file.size(), size));
  }
  if (!layout.codecs.empty() && size > max_chunk_bytes) {
    throw DataError(
        fmt::format("it unpacks to {} bytes, and the limit is {}. Run gunzip on it", size, max_chunk_bytes));
  }
  choose_chunk(layout, cached_bytes);
  return layout;
}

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
