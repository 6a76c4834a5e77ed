// The headers of .npy and IDX files.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "ringfeed/error.hpp"
#include "sources/file.hpp"
#include "sources/layout.hpp"

namespace ringfeed::sources {
namespace {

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

}  // namespace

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
  layout.header.assign_range(bytes.first(bytes.size() - data.size()));
  layout.metadata = fmt::format("{} {}", layout.codecs.size(), as_text(layout.header));

  const auto size = layout.header.size() + layout.bytes_in(layout.shape);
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

}  // namespace ringfeed::sources
