#include "sources/array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "ringfeed/error.hpp"
#include "sources/elements.hpp"
#include "spec/fingerprint.hpp"

namespace ringfeed::sources {
namespace {

/// A table is found only by the path and the metadata that it decodes, so whoever gets one may read those files.
std::shared_ptr<const ChunkTable> open_table(const std::string& path, ChunkPool& pool, bool keep) try {
  auto layout = read_layout(path, ChunkTable::cached_bytes(pool, keep));
  pool.limits.check_chunks(layout);
  const auto key = fmt::format("{} {} {}", keep, spec::Fingerprint().add(layout.metadata).str(), path);
  layout.metadata = std::string();
  return pool.tables.get(key, [&] { return std::make_shared<const ChunkTable>(std::move(layout), pool, keep); });
} catch (const UnsupportedError& error) {
  throw UnsupportedError(fmt::format("cannot open {}: {}", path, error.what()));
} catch (const DataError& error) {
  throw DataError(fmt::format("cannot open {}: {}", path, error.what()));
}

/// Calls `visit(number, place)` for each chunk that the box touches.
template <class Visit>
void for_each_chunk(const ChunkTable& table, const Box& box, Visit visit) {
  const auto& layout = table.layout;
  Box chunks;
  for (std::size_t axis = 0; axis < layout.axes; ++axis) {
    const auto end = box.origin[axis] + box.extent[axis];
    const auto size = layout.chunk[axis];
    // Dividing is much of the cost of a tiny row, and most of its axes have one chunk.
    chunks.origin[axis] = end <= size ? 0 : box.origin[axis] / size;
    chunks.extent[axis] = end <= size ? 1 : (end - 1) / size - chunks.origin[axis] + 1;
  }
  for_each_place(layout.axes, chunks,
                 [&](const Coords& place) { visit(dot(layout.axes, place, table.strides), place); });
}

/// A patch has thousands of runs of a few dozen bytes, where a call to memcpy would cost more than the copying.
[[gnu::always_inline]] inline void copy_run(const std::byte* from, std::byte* to, std::size_t bytes) {
  const auto copy_ends = [&](std::size_t size) {
    std::memcpy(to, from, size);
    std::memcpy(to + bytes - size, from + bytes - size, size);
  };
  if (bytes > 64 || bytes < 4) {
    std::memcpy(to, from, bytes);
  } else if (bytes >= 32) {
    copy_ends(32);
  } else if (bytes >= 16) {
    copy_ends(16);
  } else if (bytes >= 8) {
    copy_ends(8);
  } else {
    copy_ends(4);
  }
}

/// Copies what the chunk at `place` has of the box.
void copy_part(const Layout& layout, const Chunk& chunk, const Coords& place, const Box& box, DType dtype,
               std::byte* out) {
  const auto axes = layout.axes;
  const auto strides = strides_of(axes, box.extent);
  const auto from_size = static_cast<std::int64_t>(size_of(layout.dtype));
  const auto to_size = static_cast<std::int64_t>(size_of(dtype));
  Coords extent{};
  std::int64_t skipped = 0;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const auto corner = place[axis] * layout.chunk[axis];
    const auto first = std::max(corner, box.origin[axis]);
    extent[axis] = std::min(corner + layout.chunk[axis], box.origin[axis] + box.extent[axis]) - first;
    skipped += (first - corner) * chunk.strides[axis];
    out += (first - box.origin[axis]) * strides[axis] * to_size;
  }

  const auto convert = converter(layout.dtype, dtype);
  if (!chunk.data.bytes.empty()) {
    const auto* in = chunk.data.bytes.data() + skipped * from_size;
    if (dtype == layout.dtype) {
      // The CPU's own prefetching gives up at the gap between two planes. The addresses may lie beyond either array.
      const auto prefetch_plane = [](const std::byte* run, std::int64_t ahead) {
        __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<std::intptr_t>(run) + ahead));
      };
      const auto in_ahead = axes < 3 ? 0 : 2 * chunk.strides[axes - 3] * from_size;
      const auto out_ahead = axes < 3 ? 0 : 2 * strides[axes - 3] * to_size;
      return for_each_run(axes, extent, chunk.strides, strides,
                          [=](std::int64_t from, std::int64_t to, std::int64_t count) {
                            const auto* run = in + from * from_size;
                            prefetch_plane(run, in_ahead);
                            prefetch_plane(out + to * to_size, out_ahead);
                            copy_run(run, out + to * to_size, static_cast<std::size_t>(count * to_size));
                          });
    }
    return for_each_run(axes, extent, chunk.strides, strides,
                        [=](std::int64_t from, std::int64_t to, std::int64_t count) {
                          convert(in + from * from_size, out + to * to_size, count);
                        });
  }
  for_each_run(axes, extent, strides, strides, [&](std::int64_t, std::int64_t to, std::int64_t count) {
    auto* run = out + to * to_size;
    convert(layout.fill.data(), run, 1);
    for (std::int64_t done = 1; done < count; done *= 2) {
      std::memcpy(run + done * to_size, run, static_cast<std::size_t>(std::min(done, count - done) * to_size));
    }
  });
}

/// Tells a chunk from all others, those of the same array under other metadata included.
std::uint64_t identity(const ChunkTable& table, std::int64_t number) {
  return reinterpret_cast<std::uintptr_t>(&table) * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(number);
}

}  // namespace

void Provenance::add(std::uint64_t part, const FileStamp& stamp) {
  for (const auto word :
       {stamp.device, stamp.inode, static_cast<std::uint64_t>(stamp.size), stamp.modified_ns, stamp.changed_ns}) {
    part = (part ^ word) * 0xbf58476d1ce4e5b9;
    part ^= part >> 31;
  }
  sum_ += part;
  settled_ &= stamp.settled;
}

Array::Array(const std::string& path, ChunkPool& pool, bool keep)
    : pool_(pool), keep_(keep), first_(open_table(path, pool, keep)) {}

const ChunkTable& Array::table() const {
  const auto round = pool_.round.load();
  if (round_ >= round) return *latest_;
  const std::scoped_lock lock(mutex_);
  if (round_ >= round) return *latest_;
  const auto table = open_table(layout().path, pool_, keep_);
  if (table->layout.shape != layout().shape || table->layout.dtype != layout().dtype) {
    throw DataError(fmt::format(
        "{} has changed its shape or dtype since it was opened. Make the dataset and its loader anew", layout().path));
  }
  if (std::ranges::find(tables_, table) == tables_.end()) tables_.push_back(table);
  latest_ = table.get();
  round_ = round;
  return *table;
}

void Array::read(const Box& box, DType dtype, std::byte* out, Provenance& provenance) const {
  const auto& chunks = table();
  const auto take = [&](std::int64_t number, const Coords& place, bool wait) {
    const auto chunk = chunks.get(number, wait);
    if (!chunk) return false;
    copy_part(chunks.layout, *chunk, place, box, dtype, out);
    provenance.add(identity(chunks, number), chunk->stamp);
    return true;
  };
  // Neighbouring patches need the same chunks. Each worker goes on to the next rather than wait for the other.
  std::vector<std::pair<std::int64_t, Coords>> busy;
  for_each_chunk(chunks, box, [&](std::int64_t number, const Coords& place) {
    try {
      if (!take(number, place, false)) busy.emplace_back(number, place);
    } catch (const DataError&) {
      // The error is that of the first bad chunk, whatever the timing.
      for (const auto& earlier : busy) chunks.get(earlier.first);
      throw;
    }
  });
  for (const auto& [number, place] : busy) take(number, place, true);
}

void Array::trace(const Box& box, Provenance& provenance) const {
  const auto& chunks = table();
  for_each_chunk(chunks, box, [&](std::int64_t number, const Coords&) {
    provenance.add(identity(chunks, number), chunks.stamp(number));
  });
}

void Array::warm(const Box& box) const {
  const auto& chunks = table();
  for_each_chunk(chunks, box, [&](std::int64_t number, const Coords&) { chunks.warm(number); });
}

bool Array::needs_claims() const {
  // In a cache that is filling up, even arrays that would each fit push one another out.
  return latest_.load()->needs_claims || pool_.cache.bytes() > pool_.cache.budget() / 2;
}

void Array::claim(const Box& box, Claims& claims) const {
  const auto& chunks = *latest_;
  for_each_chunk(chunks, box, [&](std::int64_t number, const Coords&) { chunks.claim(number, claims); });
}

}  // namespace ringfeed::sources
