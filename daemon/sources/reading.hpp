#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "cache/interest.hpp"
#include "ringfeed/dtype.hpp"
#include "sources/file.hpp"
#include "spec/random.hpp"

namespace ringfeed::sources {

/// One part of one sample.
struct FieldType {
  DType dtype = DType::uint8;
  std::vector<std::int64_t> shape;
  bool channels_last = false;  ///< The shape is C, H, W, and the order in memory H, W, C.

  std::size_t bytes() const {
    auto total = size_of(dtype);
    for (const auto extent : shape) total *= static_cast<std::size_t>(extent);
    return total;
  }
  bool operator==(const FieldType&) const = default;
};

using SampleType = std::vector<FieldType>;
/// Memory for each field.
using Fields = std::vector<std::span<std::byte>>;

/// One sample to read.
struct Request {
  std::int64_t index = 0;  ///< In the source that is asked.
  std::size_t sample = 0;  ///< Its place in the batch.
};

using Requests = std::span<const Request>;

/// The batch's side of one call to `Source::read`.
class Reading {
 public:
  virtual ~Reading() = default;

  virtual spec::Random random(std::size_t sample) const = 0;
  virtual cache::Want want(std::size_t sample) const = 0;
  /// What `Source::fetch` has given for the sample, if anything.
  virtual std::shared_ptr<const void> take_fetched(std::size_t sample) = 0;

  /// The first sample's place, if all have this type and each field's places follow one another. Else none.
  virtual Fields columns(const SampleType& type) = 0;
  /// Where a sample goes, now that its type is known. Throws if the batch cannot take it.
  virtual Fields place(std::size_t sample, const SampleType& type) = 0;
  /// Says what a sample was read from, for `Source::is_unchanged`. Without it, that gets a stamp that is not settled.
  virtual void vouch(std::size_t sample, const FileStamp& stamp) = 0;
  /// Says that this thread now turns to a sample. Throws if that is not to be read.
  virtual void begin(std::size_t /*sample*/) {}
  virtual void fail(std::size_t sample, std::exception_ptr error) = 0;

  /// Runs the reading of one sample, whose failure is its own alone.
  template <class Work>
  void attempt(std::size_t sample, Work work) {
    try {
      begin(sample);
      work();
    } catch (const std::exception&) {
      fail(sample, std::current_exception());
    }
  }
};

}  // namespace ringfeed::sources
