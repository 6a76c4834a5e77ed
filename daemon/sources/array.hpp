#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sources/chunk_table.hpp"
#include "sources/mapping.hpp"

namespace ringfeed::sources {

/// Sums up the state of all the files that were read for a sample, in any order.
class Provenance {
 public:
  void add(std::uint64_t part, const FileStamp& stamp);
  /// Stands for them all: it is settled if each is, and differs if one does.
  FileStamp stamp() const { return {.changed_ns = sum_, .settled = settled_}; }

 private:
  std::uint64_t sum_ = 0;
  bool settled_ = true;
};

/// An array on disk. It may be written anew between epochs, as long as its shape and dtype stay. Safe on any thread.
/// Boxes must lie within it.
class Array {
 public:
  /// Throws a DataError or an UnsupportedError that names the path.
  Array(const std::string& path, ChunkPool& pool, bool keep);

  /// As it was at opening.
  const Layout& layout() const { return first_->layout; }

  /// Writes the box to `out` in C order, converted to `dtype`. Throws DataError.
  void read(const Box& box, DType dtype, std::byte* out, Provenance& provenance) const;
  /// Adds what `read` would add now.
  void trace(const Box& box, Provenance& provenance) const;
  void warm(const Box& box) const;
  /// False while the cache is enough to have each chunk decoded once.
  bool needs_claims() const;
  void claim(const Box& box, Claims& claims) const;

  /// Writes each requested row to its sample's place in `out`, if the whole array lies in one piece of memory. False if
  /// it does not, or for any fault, which `read` then reports for the rows that it concerns.
  bool read_rows(Requests requests, DType dtype, std::byte* out) const;
  /// Whether `read_rows` copies from the file's pages, and so needs no chunk.
  bool is_mapped() const { return is_mapped(latest_.load()->layout); }

 private:
  bool is_mapped(const Layout& layout) const;
  std::shared_ptr<const Mapping> mapping(bool anew) const;
  /// The table for the metadata as it is in this round.
  const ChunkTable& table() const;

  ChunkPool& pool_;
  const bool keep_;
  const std::shared_ptr<const ChunkTable> first_;

  // Readers take no lock and no reference, so each table that has been `latest_` stays alive.
  mutable std::atomic<std::uint64_t> round_ = 0;
  mutable std::atomic<const ChunkTable*> latest_ = first_.get();
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const ChunkTable>> tables_{first_};
  mutable std::shared_ptr<const Mapping> mapping_;
};

}  // namespace ringfeed::sources
