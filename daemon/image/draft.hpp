#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "image/effects.hpp"
#include "image/geometry.hpp"

namespace ringfeed::image {

/// Crops, flips, resizes and padding, which are done together, and then the effects that follow them.
struct Segment {
  Geometry geometry;
  std::vector<std::pair<Effect, Backend>> effects;
};

/// A box of floats that gets other values.
struct Erasure {
  Box box;
  const random_erasing* step;
  std::size_t conversions;  ///< How many value steps came before.
  std::uint64_t noise_seed;
};

/// The choices for one image so far. The first segment starts from the image, and each other from the one before it.
class Draft {
 public:
  Draft(Geometry start, int channels) : channels(channels) { segments_.push_back({std::move(start)}); }

  Extent extent() const { return segments_.back().effects.empty() ? segments_.back().geometry.extent() : extent_; }
  std::span<const Segment> segments() const { return segments_; }

  /// For a change that comes after every effect so far.
  Geometry& geometry() {
    if (!segments_.back().effects.empty()) segments_.push_back({Geometry(extent_)});
    return segments_.back().geometry;
  }

  void add(const Effect& effect) {
    const auto* warp = std::get_if<Warp>(&effect);
    const Extent before = checked_extent(extent().height, extent().width);
    extent_ = warp != nullptr ? warp->extent : before;
    segments_.back().effects.emplace_back(effect, backend);
  }

  /// The levels that stand for one value, or for one per channel. Not for use after `normalize`.
  Colour colour_of(const std::vector<double>& values) const {
    Colour colour{};
    for (std::size_t c = 0; c < channel_count; ++c) {
      const double level = values[c % values.size()] * levels_per_unit;
      colour[c] = static_cast<std::uint8_t>(std::clamp(level, 0.0, 255.0));
    }
    return colour;
  }

  Backend backend = Backend::pillow;
  int channels;
  bool on_bytes = true;
  double levels_per_unit = 1;
  std::size_t conversions = 0;
  std::vector<Erasure> erasures;

 private:
  std::vector<Segment> segments_;
  Extent extent_;  ///< After the last effect.
};

}  // namespace ringfeed::image
