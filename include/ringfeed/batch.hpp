#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ringfeed/dtype.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed {

/// One contiguous, writable array of a batch. Its first axis counts the samples.
struct Field {
  DType dtype = DType::uint8;
  std::vector<std::int64_t> shape;
  /// Valid while any copy of this pointer lives, even after the loader is closed or the daemon has died.
  /// The last copy gives the memory back to the daemon, and may be dropped on any thread.
  std::shared_ptr<std::byte> data;
  bool channels_last = false;  ///< The shape is N, C, H, W, and the order in memory N, H, W, C.
  /// The loader pins its batches, but not this field, which is a copy or came before CUDA was in use.
  bool needs_pinning = false;

  /// The number of elements.
  std::size_t size() const {
    std::size_t count = 1;
    for (const auto extent : shape) count *= static_cast<std::size_t>(extent);
    return count;
  }

  /// The elements, for as long as `data` lives.
  template <class T>
  std::span<T> as() const {
    if (sizeof(T) != size_of(dtype)) throw ArgumentError("Field::as: the type's size is not that of the field's dtype");
    return {reinterpret_cast<T*>(data.get()), size()};
  }
};

struct Batch {
  std::vector<Field> fields;          ///< For images: the pixels, then the labels.
  std::vector<std::int64_t> indices;  ///< Each sample's index in the dataset.
  /// For random steps of your own: give sample `i` the seed `seed + i`, which follows its position in the epoch.
  std::uint64_t seed = 0;

  const Field& operator[](std::size_t field) const { return fields.at(field); }
  std::size_t size() const { return indices.size(); }
};

/// While it lives, its thread vouches that no GPU still reads the fields that it drops. Their pinned slots are then
/// free at once, and do not wait for the work that the GPU has queued.
class CopiesDone {
 public:
  CopiesDone();
  CopiesDone(const CopiesDone&) = delete;
  CopiesDone& operator=(const CopiesDone&) = delete;
  ~CopiesDone();
};

}  // namespace ringfeed
