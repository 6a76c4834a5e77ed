#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "../image/samples.hpp"
#include "../support/checks.hpp"
#include "../support/daemon.hpp"
#include "../support/scratch.hpp"
#include "ringfeed/ringfeed.hpp"

namespace ringfeed::test {

using Batches = std::vector<Batch>;

inline Batches rest_of(Epoch epoch) {
  Batches batches;
  while (auto batch = epoch.next()) batches.push_back(std::move(*batch));
  return batches;
}

inline Indices indices_of(const Batches& batches) {
  Indices indices;
  for (const auto& batch : batches) indices.append_range(batch.indices);
  return indices;
}

inline Indices coming_indices(Loader& loader) {
  Indices indices;
  for (const auto& batch : loader.peek_order().batches) indices.append_range(batch);
  return indices;
}

/// A daemon, and a folder of small images in three classes, each of which can be told by any one of its pixels.
class Served : public testing::Test {
 protected:
  static constexpr std::int64_t size = 21;
  using Pixels = std::vector<std::uint8_t>;

  Served() {
    for (const auto index : up_to(size)) paint(index);
  }

  static std::int64_t label_of(std::int64_t index) { return index / 7; }
  static std::string name_of(std::int64_t index) { return fmt::format("{}/{:02}.bmp", label_of(index), index); }

  /// Writes a sample's file. Another `shade` gives other pixels in a file of the same size.
  void paint(std::int64_t index, int side = 8, int shade = 0) {
    image::test::Picture picture = image::test::noise({side, side});
    auto& planes = planes_[index] = Pixels(picture.rgb.size());
    for (std::size_t i = 0; i < planes.size(); ++i) {
      planes[i % 3 * planes.size() / 3 + i / 3] = picture.rgb[i] += index + shade;
    }
    folder_.write(name_of(index), image::test::bmp(picture));
  }

  Options options(Sampler sampler = {}, std::int64_t batch_size = 4) const {
    return {.dataset = ImageFolder{folder_.root()},
            .batch_size = batch_size,
            .sampler = std::move(sampler),
            .rank = 0,
            .world_size = 1,
            .seed = 1,
            .timeout = patience,
            .client = {.socket = daemon_.socket()}};
  }

  /// As `options`, with transforms that depend on random numbers.
  Options augmented(Sampler sampler, std::int64_t batch_size = 4) const {
    auto result = options(std::move(sampler), batch_size);
    result.dataset = ImageFolder{folder_.root(), {random_resized_crop{6}, random_horizontal_flip{}}};
    return result;
  }

  static Pixels pixels_of(const Batches& batches) {
    Pixels all;
    for (const auto& batch : batches) std::ranges::copy(batch[0].as<std::uint8_t>(), std::back_inserter(all));
    return all;
  }

  /// Checks that a batch holds the pixels and labels of the samples that it names, and returns it.
  Batch checked(Batch batch) const {
    Pixels pixels;
    Indices labels;
    for (const auto index : batch.indices) {
      std::ranges::copy(planes_.at(index), std::back_inserter(pixels));
      labels.push_back(label_of(index));
    }
    const auto named = testing::PrintToString(batch.indices);
    EXPECT_TRUE(std::ranges::equal(batch[0].as<std::uint8_t>(), pixels)) << "the pixels of " << named;
    EXPECT_TRUE(std::ranges::equal(batch[1].as<std::int64_t>(), labels)) << "the labels of " << named;
    return batch;
  }

  /// Runs an epoch, checks its batches without holding them, and returns their indices.
  Indices run_epoch(Loader& loader) const {
    Indices indices;
    for (auto& batch : loader) std::ranges::copy(checked(std::move(batch)).indices, std::back_inserter(indices));
    return indices;
  }

  /// A weight of 1 for these samples, and 0 for the rest.
  static std::vector<double> only(const Indices& indices) {
    std::vector<double> weights(size);
    for (const auto index : indices) weights.at(index) = 1;
    return weights;
  }

  Scratch folder_;
  Daemon daemon_;

 private:
  std::vector<Pixels> planes_ = std::vector<Pixels>(size);
};

}  // namespace ringfeed::test
