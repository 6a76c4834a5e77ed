#pragma once

#include <cstddef>
#include <span>

#include "image/draft.hpp"
#include "image/pipeline.hpp"
#include "image/values.hpp"

namespace ringfeed::image {

/// Puts levels into one output's memory, as its type and in its order.
class Writer {
 public:
  Writer(const ValueTable& values, const Output& output, std::span<std::byte> out);

  /// `first` counts pixels along the rows.
  void put(std::size_t first, std::size_t count, const PlanarRow& levels) const;

  void erase(const Erasure& erasure) const;

 private:
  std::byte* at(std::size_t channel, std::size_t pixel) const {
    return out_ + channel * channel_stride_ + pixel * pixel_stride_;
  }

  const ValueTable& values_;
  const Output& output_;
  std::byte* out_;
  bool interleaved_;
  std::size_t channel_stride_;
  std::size_t pixel_stride_;
};

}  // namespace ringfeed::image
