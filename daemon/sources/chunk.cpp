#include "sources/chunk.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "ringfeed/error.hpp"
#include "sources/elements.hpp"

namespace ringfeed::sources {
namespace {

constexpr std::size_t index_entry_bytes = 16;

/// Elements as they are stored.
struct Stored {
  Buffer data;
  Coords extent{};
};

/// The part of a chunk that lies within the array.
Box box_of(const Layout& layout, std::int64_t number) {
  Box box{place_of(layout.axes, layout.grid(), number)};
  for (std::size_t axis = 0; axis < layout.axes; ++axis) {
    box.origin[axis] *= layout.chunk[axis];
    box.extent[axis] = std::min(layout.chunk[axis], layout.shape[axis] - box.origin[axis]);
  }
  return box;
}

Coords place_in_shard(const Layout& layout, std::int64_t number) {
  auto place = place_of(layout.axes, layout.grid(), number);
  for (std::size_t axis = 0; axis < layout.axes; ++axis) place[axis] %= layout.sharding->chunks[axis];
  return place;
}

/// Reads a range that is to decode to at most `decoded` bytes.
Buffer read_range(const File& file, std::uint64_t offset, std::uint64_t size, std::size_t decoded) {
  if (offset > file.size() || size > file.size() - offset) {
    throw DataError(fmt::format("it is cut short: {} bytes at {} do not fit into its {}", size, offset, file.size()));
  }
  if (size > encoded_bound(decoded))
    throw DataError(fmt::format("{} bytes are too many for a chunk of {}", size, decoded));
  Buffer buffer(size);
  file.read(offset, buffer.bytes);
  return buffer;
}

/// Under another header, a file's bytes would be taken for other numbers.
void check_header(const Layout& layout, std::span<const std::byte> found) {
  if (!std::ranges::equal(found, layout.header)) throw DataError("its header has changed during the epoch");
}

Stored read_whole(const Layout& layout, const File& file) {
  const auto size = layout.header.size() + layout.bytes_in(layout.chunk);
  auto data = decode(layout.codecs, read_range(file, 0, file.size(), size), size);
  check_header(layout, data.bytes.first(layout.header.size()));
  data.bytes = data.bytes.subspan(layout.header.size());
  return {std::move(data), layout.chunk};
}

Stored read_flat(const Layout& layout, const File& file, const Box& box) {
  const auto stored_order = [&](const Coords& values) {
    Coords ordered{};
    for (std::size_t i = 0; i < layout.axes; ++i) ordered[i] = values[static_cast<std::size_t>(layout.order[i])];
    return ordered;
  };
  const auto extent = stored_order(box.extent);
  const auto strides = strides_of(layout.axes, stored_order(layout.shape));
  const auto first = dot(layout.axes, stored_order(box.origin), strides);
  const auto bytes = [&](std::int64_t count) { return static_cast<std::size_t>(count) * size_of(layout.dtype); };
  Buffer data(layout.bytes_in(extent));
  for_each_run(layout.axes, extent, strides, strides_of(layout.axes, extent),
               [&](std::int64_t from, std::int64_t to, std::int64_t count) {
                 file.read(layout.header.size() + bytes(first + from), data.bytes.subspan(bytes(to), bytes(count)));
               });
  const Buffer header(layout.header.size());
  file.read(0, header.bytes);
  check_header(layout, header.bytes);
  return {std::move(data), box.extent};
}

Stored read_n5(const Layout& layout, const File& file) {
  auto block = read_range(file, 0, file.size(), layout.bytes_in(layout.chunk));
  const auto mode = take_number(block.bytes, 2, true);
  if (mode > 1) throw DataError(fmt::format("its block mode {} is not that of an array", mode));
  if (take_number(block.bytes, 2, true) != layout.axes) throw DataError("its number of axes is not the array's");
  Coords extent{};
  for (auto axis = layout.axes; axis-- > 0;) {
    extent[axis] = static_cast<std::int64_t>(take_number(block.bytes, 4, true));
    if (extent[axis] < 1 || extent[axis] > layout.chunk[axis])
      throw DataError("its shape does not fit the array's blockSize");
  }
  if (mode == 1 && std::cmp_not_equal(take_number(block.bytes, 4, true), volume(layout.axes, extent))) {
    throw DataError("its number of elements does not match its shape");
  }
  return {decode(layout.codecs, std::move(block), layout.bytes_in(extent)), extent};
}

Buffer read_index(const Layout& layout, const File& file) {
  const auto& sharding = *layout.sharding;
  const auto size = index_bytes(layout);
  const auto encoded = size + 4 * sharding.index_codecs.size();
  const auto offset = sharding.index_at_start || encoded > file.size() ? 0 : file.size() - encoded;
  return decode(sharding.index_codecs, read_range(file, offset, encoded, size), size);
}

/// The offset and size of a chunk, from its shard's index.
std::pair<std::uint64_t, std::uint64_t> range_in_shard(const Layout& layout, std::int64_t number, const Buffer& index) {
  const auto& sharding = *layout.sharding;
  const auto position = dot(layout.axes, place_in_shard(layout, number), strides_of(layout.axes, sharding.chunks));
  auto entry = index.bytes.subspan(static_cast<std::size_t>(position) * index_entry_bytes);
  const auto offset = take_number(entry, 8, sharding.index_big_endian);
  return {offset, take_number(entry, 8, sharding.index_big_endian)};
}

Stored read_from_shard(const Layout& layout, const File& file, std::int64_t number, const Chunk& known_index) {
  // The shard may have been replaced since its index was read.
  const auto own_index =
      known_index.stamp.settled && known_index.stamp == file.stamp() ? Buffer() : read_index(layout, file);
  const auto [offset, size] = range_in_shard(layout, number, own_index.memory ? own_index : known_index.data);
  if ((offset & size) == std::numeric_limits<std::uint64_t>::max()) return {};
  const auto decoded = layout.bytes_in(layout.chunk);
  return {decode(layout.codecs, read_range(file, offset, size, decoded), decoded), layout.chunk};
}

/// Brings stored elements into C order, and pads an N5 block that is smaller than its part of the array.
Stored arrange(const Layout& layout, Stored stored, const Coords& needed) {
  Coords common{};
  for (std::size_t axis = 0; axis < layout.axes; ++axis) common[axis] = std::min(needed[axis], stored.extent[axis]);
  if (common == needed && layout.order == c_order) return stored;

  Buffer data(layout.bytes_in(needed));
  if (common != needed) std::ranges::fill(data.bytes, std::byte{});
  const auto copy = converter(layout.dtype, layout.dtype);
  const auto size = static_cast<std::int64_t>(size_of(layout.dtype));
  for_each_run(layout.axes, common, strides_of(layout.axes, stored.extent, layout.order),
               strides_of(layout.axes, needed), [&](std::int64_t from, std::int64_t to, std::int64_t count) {
                 copy(stored.data.bytes.data() + from * size, data.bytes.data() + to * size, count);
               });
  return {std::move(data), needed};
}

Stored read_stored(const Layout& layout, const File& file, std::int64_t number, const Chunk* index) {
  if (index != nullptr) return read_from_shard(layout, file, number, *index);
  if (layout.format == Layout::Format::n5) return read_n5(layout, file);
  if (layout.is_plain()) return read_flat(layout, file, box_of(layout, number));
  return read_whole(layout, file);
}

}  // namespace

std::int64_t index_of(const Layout& layout, std::int64_t number) {
  return ~(number - dot(layout.axes, place_in_shard(layout, number), strides_of(layout.axes, layout.grid())));
}

std::size_t index_bytes(const Layout& layout) {
  return static_cast<std::size_t>(volume(layout.axes, layout.sharding->chunks)) * index_entry_bytes;
}

std::string file_of(const Layout& layout, std::int64_t number) {
  if (layout.format == Layout::Format::flat) return layout.path;
  auto place = place_of(layout.axes, layout.grid(), number < 0 ? ~number : number);
  const auto key = std::span(place).first(layout.axes);
  for (std::size_t axis = 0; layout.sharding && axis < layout.axes; ++axis) key[axis] /= layout.sharding->chunks[axis];
  if (layout.format == Layout::Format::n5) std::ranges::reverse(key);
  return fmt::format("{}/{}{}", layout.path, layout.key_prefix, fmt::join(key, std::string_view(&layout.separator, 1)));
}

Chunk load_chunk(const Layout& layout, std::int64_t number, const FindIndex& find_index) {
  const auto index = layout.sharding && number >= 0 ? find_index(index_of(layout, number)) : nullptr;
  const auto path = file_of(layout, number);
  try {
    const auto file = layout.format == Layout::Format::flat ? File(path) : File::open_if_present(path);
    if (!file) return {.stamp = absent_file};
    if (number < 0) return {.data = read_index(layout, *file), .stamp = file->stamp()};
    auto stored = read_stored(layout, *file, number, index.get());
    if (stored.data.bytes.empty()) return {.stamp = file->stamp()};
    make_native(layout.dtype, layout.big_endian, stored.data.bytes);
    stored = arrange(layout, std::move(stored), box_of(layout, number).extent);
    return {std::move(stored.data), strides_of(layout.axes, stored.extent), file->stamp()};
  } catch (const DataError& error) {
    throw DataError(fmt::format("{}: {}", path, error.what()));
  }
}

void warm_chunk(const Layout& layout, std::int64_t number, const FindIndex& find_index) {
  const auto file = File::open_if_present(file_of(layout, number));
  if (!file) return;
  const auto most = encoded_bound(layout.bytes_in(layout.chunk));
  if (layout.sharding) {
    const auto index = find_index(index_of(layout, number));
    if (index->data.bytes.empty()) return;
    const auto [offset, size] = range_in_shard(layout, number, index->data);
    file->warm(offset, std::min(size, most));
  } else if (!layout.is_plain()) {
    file->warm(0, most);
  } else if (layout.order == c_order) {
    const auto box = box_of(layout, number);
    const auto first = dot(layout.axes, box.origin, strides_of(layout.axes, layout.shape));
    file->warm(layout.header.size() + static_cast<std::size_t>(first) * size_of(layout.dtype),
               layout.bytes_in(box.extent));
  }
}

}  // namespace ringfeed::sources
