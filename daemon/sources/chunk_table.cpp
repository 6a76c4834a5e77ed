#include "sources/chunk_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "ringfeed/error.hpp"

namespace ringfeed::sources {
namespace {

/// About what a cell, its chunk and their entries in the table and the cache take, without the data.
constexpr std::size_t cell_bytes = 640;
/// Claims may add up to the cache's budget, or to this if that is less.
constexpr std::size_t min_claim_budget = 256 << 20;

/// In floating point, since chunks may reach far beyond the array's edges.
double padded_bytes(const Layout& layout) {
  return static_cast<double>(volume(layout.axes, layout.grid())) *
         static_cast<double>(cell_bytes + layout.bytes_in(layout.chunk));
}

}  // namespace

/// One chunk's place, whether or not it has been decoded yet. It keeps its table alive for later runs to find.
struct ChunkTable::Cell : std::enable_shared_from_this<Cell> {
  Cell(std::shared_ptr<const ChunkTable> table, std::int64_t number) : table(std::move(table)), number(number) {}
  ~Cell() {
    auto& stripe = table->stripe_of(number);
    const std::scoped_lock lock(stripe.mutex);
    // A new cell may have taken the place already.
    if (const auto own = stripe.cells.find(number); own != stripe.cells.end() && own->second.expired())
      stripe.cells.erase(own);
  }

  const std::shared_ptr<const ChunkTable> table;
  const std::int64_t number;
  std::weak_ptr<const Claim> claim;  // Under the stripe's mutex.

  std::mutex mutex;  // Held while decoding.
  std::shared_ptr<const Chunk> chunk;
  std::optional<std::string> failure;  // Kept for the round, or every sample would decode a damaged chunk again.
  std::uint64_t round = 0;             // In which the chunk was last known to match its file.
};

/// Shared by all batches that need the cell, so that it counts once.
struct ChunkTable::Claim {
  Claim(std::shared_ptr<Cell> cell, std::size_t bytes) : cell(std::move(cell)), bytes(bytes) {
    this->cell->table->pool_.claimed_bytes += bytes;
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { cell->table->pool_.claimed_bytes -= bytes; }

  const std::shared_ptr<Cell> cell;
  const std::size_t bytes;
};

ChunkTable::ChunkTable(Layout layout, ChunkPool& pool, bool keep)
    : layout(std::move(layout)),
      needs_claims(padded_bytes(this->layout) > static_cast<double>(cached_bytes(pool, keep))),
      pool_(pool),
      keep_(keep) {}

std::shared_ptr<ChunkTable::Cell> ChunkTable::cell(std::int64_t number) const {
  auto& stripe = stripe_of(number);
  const std::scoped_lock lock(stripe.mutex);
  auto& place = stripe.cells[number];
  auto found = place.lock();
  if (!found) place = found = std::make_shared<Cell>(shared_from_this(), number);
  return found;
}

FileStamp ChunkTable::stamp_now(std::int64_t number) const {
  const auto stamp = FileStamp::of(file_of(layout, number));
  return stamp == FileStamp() ? absent_file : stamp;
}

bool ChunkTable::confirm(Cell& cell) const {
  const auto round = pool_.round.load();
  if (!cell.chunk) return false;
  if (cell.round == round) return true;
  if (!cell.chunk->stamp.settled || cell.chunk->stamp != stamp_now(cell.number)) return false;
  cell.round = round;
  // Once in a round is enough to tell the cache what is in use, and spares its lock.
  keep(cell.shared_from_this());
  return true;
}

void ChunkTable::keep(const std::shared_ptr<Cell>& cell) const {
  if (keep_)
    pool_.cache.keep(fmt::format("{}", fmt::ptr(cell.get())), cell,
                     cell_bytes + (cell->chunk ? cell->chunk->data.capacity : 0));
}

std::shared_ptr<const Chunk> ChunkTable::get(std::int64_t number, bool wait) const {
  const auto found = cell(number);
  const auto lock = wait ? std::unique_lock(found->mutex) : std::unique_lock(found->mutex, std::try_to_lock);
  if (!lock) return nullptr;
  if (!confirm(*found)) {
    if (!found->failure || found->round != pool_.round) load(found);
    if (found->failure) throw DataError(*found->failure);
  }
  return found->chunk;
}

void ChunkTable::load(const std::shared_ptr<Cell>& cell) const {
  cell->chunk.reset();
  cell->failure.reset();
  // The round comes first: one that begins during the read must check the file again.
  cell->round = pool_.round;
  try {
    auto chunk = load_chunk(layout, cell->number, [&](std::int64_t index) { return get(index); });
    // A plain file may be written through a memory map, which need not change its times. So each round reads it anew.
    chunk.stamp.settled &= !layout.is_plain();
    cell->chunk = std::make_shared<const Chunk>(std::move(chunk));
  } catch (const DataError& error) {
    cell->failure = error.what();
  }
  keep(cell);
}

FileStamp ChunkTable::stamp(std::int64_t number) const {
  const auto found = cell(number);
  const std::unique_lock lock(found->mutex, std::try_to_lock);
  return lock && confirm(*found) ? found->chunk->stamp : stamp_now(number);
}

void ChunkTable::warm(std::int64_t number) const {
  const auto found = cell(number);
  if (const std::unique_lock lock(found->mutex, std::try_to_lock); !lock || confirm(*found)) return;
  warm_chunk(layout, number, [&](std::int64_t index) { return get(index); });
}

void ChunkTable::claim(std::int64_t number, Claims& claims) const {
  if (layout.sharding && number >= 0) claim(index_of(layout, number), claims);
  const auto bytes = cell_bytes + (number < 0 ? index_bytes(layout) : layout.bytes_in(layout.chunk));
  // Without a claim, an array of one chunk would be decoded whole for every sample.
  const auto allowance = volume(layout.axes, layout.grid()) == 1 ? max_chunk_bytes : 0;
  const bool affordable = pool_.claimed_bytes < std::max(pool_.cache.budget(), min_claim_budget) + allowance;

  const auto found = cell(number);
  std::unique_lock lock(stripe_of(number).mutex);
  auto shared = found->claim.lock();
  if (!shared && affordable) found->claim = shared = std::make_shared<const Claim>(found, bytes);
  lock.unlock();
  if (shared) claims.insert(std::move(shared));
}

}  // namespace ringfeed::sources
