#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "sources/chunk.hpp"
#include "sources/chunk_pool.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// The decoded chunks of one layout. A chunk is decoded once for as long as a reader, a claim or the cache holds it,
/// and its file stays the same. Safe on any thread.
class ChunkTable : public std::enable_shared_from_this<ChunkTable> {
 public:
  ChunkTable(Layout layout, ChunkPool& pool, bool keep);

  /// The most bytes of one array that can be expected to stay in the cache.
  static std::size_t cached_bytes(const ChunkPool& pool, bool keep) { return keep ? pool.cache.budget() / 4 : 0; }

  /// The chunk as it is in this round. Without `wait`, null if another thread is busy with it. Throws DataError.
  std::shared_ptr<const Chunk> get(std::int64_t number, bool wait = true) const;
  /// The stamp that `get` would give, without decoding.
  FileStamp stamp(std::int64_t number) const;
  /// Waits for the chunk's storage, unless it is decoded already. Throws DataError.
  void warm(std::int64_t number) const;
  /// Holds the chunk's place for as long as `claims` lives, unless too much is claimed already.
  void claim(std::int64_t number, Claims& claims) const;

  const Layout layout;
  /// From a chunk's place in the grid to its number.
  const Coords strides = strides_of(layout.axes, layout.grid());
  /// False if the cache is enough to have each chunk decoded once.
  const bool needs_claims;

 private:
  struct Cell;
  struct Claim;

  /// One lock for all cells would have the workers queue up at it.
  struct alignas(64) Stripe {
    std::mutex mutex;
    std::unordered_map<std::int64_t, std::weak_ptr<Cell>> cells;
  };

  Stripe& stripe_of(std::int64_t number) const {
    return stripes_[static_cast<std::uint64_t>(number) % stripes_.size()];
  }
  std::shared_ptr<Cell> cell(std::int64_t number) const;
  FileStamp stamp_now(std::int64_t number) const;
  /// Whether the cell, which must be locked, holds a chunk that is good for this round.
  bool confirm(Cell& cell) const;
  /// Gives the cell, which must be locked, a chunk or a failure.
  void load(const std::shared_ptr<Cell>& cell) const;
  void keep(const std::shared_ptr<Cell>& cell) const;

  ChunkPool& pool_;
  const bool keep_;
  mutable std::array<Stripe, 61> stripes_;
};

}  // namespace ringfeed::sources
