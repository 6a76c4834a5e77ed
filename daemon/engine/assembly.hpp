#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "plan/plan.hpp"
#include "ringfeed/options.hpp"
#include "sources/source.hpp"
#include "wire/failure.hpp"
#include "wire/ring.hpp"

namespace ringfeed::engine {

/// All that decides the bytes of one rank's epoch.
struct Course {
  std::shared_ptr<const sources::Source> source;
  plan::Plan plan;
  std::uint64_t seed = 0;
  std::int64_t epoch = 0;
  int augmentation_rank = 0;
  OnError on_error = OnError::raise;
};

/// The making of one batch. It throws nothing: a failure becomes the batch's content.
class Assembly {
 public:
  /// Draws the samples, and finds their type from the first that has data. This may read a file.
  Assembly(std::shared_ptr<const Course> course, std::int64_t step);

  /// How many samples there are to fill in.
  std::size_t work() const { return type_.empty() ? 0 : draws_.indices.size(); }
  /// The slot size that a batch of `samples` such samples needs.
  std::size_t bytes_for(std::size_t samples) const;
  std::size_t bytes() const { return bytes_for(draws_.indices.size()); }

  /// Writes one sample. Several threads may call it at once, for different samples.
  void fill(std::size_t sample, std::span<std::byte> slot);

  // These two come after all calls of `fill`.

  /// Whether making the batch again would give the same bytes.
  bool is_current() const;
  /// Completes the slot's data, and returns its label without a run.
  wire::SlotLabel finish(std::span<std::byte> slot) const;

 private:
  template <class Attempt>
  std::int64_t try_with_substitutes(std::size_t sample, Attempt attempt) const;
  void read(std::size_t sample, std::int64_t index, spec::Random random, std::span<std::byte> slot);
  std::size_t offset_of(std::size_t field, std::size_t samples) const;
  void record_failure(std::size_t sample);

  std::shared_ptr<const Course> course_;
  std::int64_t step_;
  plan::Draws draws_;
  sources::SampleType type_;
  std::int64_t typed_by_ = 0;  // The index of the sample that gave the type.
  std::vector<sources::FileStamp> stamps_;
  sources::Claims claims_;
  std::atomic<std::uint32_t> skipped_ = 0;

  // The first bad sample is reported, whichever worker failed first.
  std::mutex mutex_;
  std::optional<wire::Failure> failure_;
  std::size_t failed_sample_ = 0;
};

}  // namespace ringfeed::engine
