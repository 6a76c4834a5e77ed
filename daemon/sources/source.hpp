#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_set>

#include "sources/reading.hpp"

namespace ringfeed::sources {

/// Keeps what is decoded for one sample at hand for the others that need it.
using Claims = std::unordered_set<std::shared_ptr<const void>>;

/// What has been read ahead for one sample.
struct Fetched {
  std::shared_ptr<const void> content;
  std::size_t bytes = 0;
};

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
  /// The names of the labels from 0 on. Empty if they have none.
  virtual std::span<const std::string> classes() const { return {}; }
  /// A few words for `ringfeed status`.
  virtual std::string title() const = 0;
  /// Whether opening the dataset anew would give the same source.
  virtual bool is_current() const = 0;

  /// False if the trainer fetches every sample itself. Such a sample has no fields, and reading it does nothing.
  virtual bool has_data() const { return true; }
  virtual std::string name_of(std::int64_t index) const = 0;
  /// Announces reads that are to come while `claims` lives. Decodes nothing.
  virtual void claim(std::span<const std::int64_t> /*indices*/, Claims& /*claims*/) const {}
  /// Does the waiting for storage that `read` would do, and none of its decoding. What it does not return, it leaves in
  /// the kernel's page cache.
  virtual Fetched fetch(std::int64_t /*index*/, cache::Want /*want*/) const { return {}; }
  /// What `read` would give with the same random numbers.
  virtual SampleType type_of(std::int64_t index, spec::Random random, cache::Want want) const = 0;
  /// Writes samples to the places that `reading` gives them, and tells it of each one that fails.
  virtual void read(Requests requests, Reading& reading) const = 0;
  /// Whether the read that was vouched for with `stamp` would give the same bytes now.
  virtual bool is_unchanged(std::int64_t index, const FileStamp& stamp) const = 0;
};

}  // namespace ringfeed::sources
