#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/course.hpp"
#include "engine/packing.hpp"
#include "wire/failure.hpp"
#include "wire/ring.hpp"

namespace ringfeed::engine {

/// The making of one batch. It throws nothing: a failure becomes the batch's content.
class Assembly {
 public:
  /// Draws the samples. Those of a stacked batch get their type from the first that has data, which may read a file.
  /// Only with `checkable` can `is_current` be asked.
  Assembly(std::shared_ptr<const Course> course, std::int64_t step, bool checkable = false);

  /// How many samples there are to fill in.
  std::size_t work() const { return work_; }
  /// The slot size that this batch needs. For one that is not stacked, it is known only once it has been filled.
  std::size_t bytes() const;
  /// The slot size for batches of `samples` such samples. For those that are not stacked it is a guess from a few
  /// files.
  std::size_t bytes_for(std::size_t samples) const;
  /// Whether it holds chunks, which are then decoded once for all the batches in flight.
  bool shares_chunks() const { return !claims_.empty(); }

  /// Reads the files of `count` samples ahead of `fill`, and holds on to them while the batch has less than
  /// `max_bytes`.
  void fetch(std::size_t first, std::size_t count, std::size_t max_bytes);
  /// Writes `count` samples. Several threads may call either at once, for different samples.
  void fill(std::size_t first, std::size_t count, std::span<std::byte> slot);

  // These two come after all calls of `fill`.

  /// Whether making the batch again would give the same bytes.
  bool is_current() const;
  /// Completes the slot's data, and returns its label without a run.
  wire::SlotLabel finish(std::span<std::byte> slot) const;

 private:
  class Group;

  void draw();
  sources::SampleType type_of(std::size_t sample, std::int64_t index) const;
  void find_type();
  std::size_t guess_bytes_per_sample() const;
  cache::Want want(std::int64_t index) const { return {course_->interest.get(), index}; }
  spec::Random random(std::size_t sample, std::int64_t index) const;
  std::int64_t substitute(std::size_t sample, std::int64_t index, const std::exception_ptr& error, int tried) const;
  void replace(std::size_t sample, std::exception_ptr error, std::span<std::byte> slot);
  void record_failure(std::size_t sample);

  std::shared_ptr<const Course> course_;
  std::int64_t step_;
  plan::Draws draws_;
  sources::SampleType type_;   // Of a stacked batch.
  std::int64_t typed_by_ = 0;  // The index of the sample that gave the type.
  std::unique_ptr<Packing> packing_;
  std::size_t work_ = 0;
  std::vector<sources::FileStamp> stamps_;
  sources::Claims claims_;
  std::vector<std::shared_ptr<const void>> fetched_;
  std::atomic<std::size_t> fetched_bytes_ = 0;
  std::atomic<std::uint32_t> skipped_ = 0;

  // The first bad sample is reported, whichever worker failed first.
  std::mutex mutex_;
  std::optional<wire::Failure> failure_;
  std::size_t failed_sample_ = 0;
};

}  // namespace ringfeed::engine
