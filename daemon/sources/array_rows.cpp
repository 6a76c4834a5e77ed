// The part of Array that copies many whole rows at once.

#include <algorithm>

#include "ringfeed/error.hpp"
#include "sources/array.hpp"
#include "sources/elements.hpp"

namespace ringfeed::sources {
namespace {

/// Rows are scattered over memory, so each would begin with a wait for it.
constexpr std::size_t rows_ahead = 4;
constexpr std::size_t bytes_ahead = 1024;

void copy_rows(const Layout& layout, const std::byte* rows, Requests requests, DType dtype, std::byte* out) {
  const auto count = volume(layout.axes, layout.shape) / layout.shape[0];
  const auto from_bytes = static_cast<std::size_t>(count) * size_of(layout.dtype);
  const auto to_bytes = static_cast<std::size_t>(count) * size_of(dtype);
  const auto convert = converter(layout.dtype, dtype);
  const auto row = [&](std::size_t number) {
    return rows + static_cast<std::size_t>(requests[number].index) * from_bytes;
  };
  for (std::size_t number = 0; number < requests.size(); ++number) {
    const auto* coming = row(std::min(number + rows_ahead, requests.size() - 1));
    for (std::size_t at = 0; at < std::min(from_bytes, bytes_ahead); at += 64) __builtin_prefetch(coming + at);
    convert(row(number), out + requests[number].sample * to_bytes, count);
  }
}

}  // namespace

bool Array::is_mapped(const Layout& layout) const {
  const bool needs_no_change = layout.dtype != DType::boolean && (size_of(layout.dtype) == 1 || !layout.big_endian);
  return layout.is_plain() && layout.order == c_order && needs_no_change &&
         layout.bytes_in(layout.shape) <= ChunkTable::cached_bytes(pool_, true);
}

std::shared_ptr<const Mapping> Array::mapping(bool anew) const {
  const std::scoped_lock lock(mutex_);
  if (mapping_ && !anew) return mapping_;
  const auto& path = layout().path;
  mapping_ = pool_.mappings.get(
      path, [&] { return std::make_shared<const Mapping>(path); }, std::mem_fn(&Mapping::is_current));
  // Bringing its pages into a new mapping would take the next run as long as an epoch.
  if (keep_) pool_.cache.keep("mapping " + path, mapping_, mapping_->size());
  return mapping_;
}

bool Array::read_rows(Requests requests, DType dtype, std::byte* out) const try {
  const auto& chunks = table();
  const auto& layout = chunks.layout;
  if (is_mapped(layout)) {
    bool same_header = false;
    const auto copy = [&](const std::byte* file) {
      copy_rows(layout, file + layout.header.size(), requests, dtype, out);
      same_header = std::ranges::equal(std::span(file, layout.header.size()), layout.header);
    };
    return std::ranges::any_of(std::array{false, true}, [&](bool anew) {
      const auto file = mapping(anew);
      // The check comes last, since a file that is cut within a page reads as zeros there.
      return file->size() >= layout.header.size() + layout.bytes_in(layout.shape) && file->read(std::cref(copy)) &&
             same_header && file->is_current();
    });
  }
  if (volume(layout.axes, layout.grid()) != 1) return false;
  const auto chunk = chunks.get(0);
  if (chunk->data.bytes.empty() || chunk->strides != strides_of(layout.axes, layout.shape)) return false;
  copy_rows(layout, chunk->data.bytes.data(), requests, dtype, out);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace ringfeed::sources
