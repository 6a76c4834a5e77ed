#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "ringfeed/dtype.hpp"
#include "sources/file.hpp"
#include "spec/random.hpp"

namespace ringfeed::sources {

/// One part of one sample.
struct FieldType {
  DType dtype = DType::uint8;
  std::vector<std::int64_t> shape;

  std::size_t bytes() const {
    auto total = size_of(dtype);
    for (const auto extent : shape) total *= static_cast<std::size_t>(extent);
    return total;
  }
  bool operator==(const FieldType&) const = default;
};

using SampleType = std::vector<FieldType>;

/// Keeps what is decoded for one sample at hand for the others that need it.
using Claims = std::unordered_set<std::shared_ptr<const void>>;

/// A dataset, as the engine reads it. It never changes, and any number of threads may use it at once.
/// A sample that cannot be read is a DataError that gives the cause, for the caller to put behind `name_of`.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::int64_t size() const = 0;
  /// Equal for the same samples in the same order, wherever they lie and however they are transformed.
  virtual std::string fingerprint() const = 0;
  /// Each sample's class. Empty if there are none.
  virtual std::span<const std::int64_t> labels() const = 0;
  /// A few words for `ringfeed status`.
  virtual std::string title() const = 0;
  /// Whether opening the dataset anew would give the same source.
  virtual bool is_current() const = 0;

  /// False for a sample that the trainer fetches itself. Reading it writes nothing.
  virtual bool has_data(std::int64_t /*index*/) const { return true; }
  virtual std::string name_of(std::int64_t index) const = 0;
  /// Announces a `read` that is to come while `claims` lives. Decodes nothing.
  virtual void claim(std::int64_t /*index*/, Claims* /*claims*/) const {}
  /// What `read` would give with the same arguments.
  virtual SampleType type_of(std::int64_t index, spec::Random random) const = 0;
  /// Writes one sample to `out`, a span per field. A sample that is not of type `type` is a DataError.
  virtual FileStamp read(std::int64_t index, spec::Random random, const SampleType& type,
                         std::span<const std::span<std::byte>> out) const = 0;
  /// Whether the `read` that returned `stamp` would give the same bytes now.
  virtual bool is_unchanged(std::int64_t index, const FileStamp& stamp) const = 0;
};

}  // namespace ringfeed::sources
