#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/course.hpp"
#include "plan/plan.hpp"
#include "plan/scheme.hpp"
#include "server/resources.hpp"
#include "wire/messages.hpp"

namespace ringfeed::server {

/// Throws ArgumentError for a description that is too large to be unpacked.
void check_message_size(const char* what, const wire::Blob& description, const LimitConfig& limits);

/// A prepared loader, from which any of its epochs can be made. It never changes, and is safe on any thread.
/// Ranks of one user share what they would otherwise each compute: the sampler's tables and each epoch's order.
class Setup {
 public:
  /// Throws ArgumentError if the sampler does not fit the dataset.
  Setup(Resources& resources, uid_t uid, std::shared_ptr<const OpenDataset> dataset, const wire::Prepare& request);

  std::shared_ptr<const engine::Course> course(const wire::EpochKey& key,
                                               std::optional<wire::Substitute> substitute = {}) const;
  /// Equal only for the same epoch of this very setup.
  std::string name_of(const wire::EpochKey& key) const;
  /// This rank's part of an order that a Supplied sampler gives.
  plan::Length measure(std::int64_t units) const;

  const std::shared_ptr<const OpenDataset> dataset;
  const std::shared_ptr<cache::Interest> interest;  ///< Null for a loader that does without the cache.
  std::shared_ptr<const plan::Scheme> scheme;
  plan::Length length;

 private:
  enum class Role { sampler, piece };
  std::shared_ptr<const plan::Scheme> scheme_of(const wire::Blob& encoded, Role role,
                                                const sources::Source& source) const;

  Resources& resources_;
  const std::uint64_t number_;
  const std::string data_name_;
  const std::string sampler_name_;
  const spec::Batching batching_;
  const int augmentation_rank_;
  const OnError on_error_;
  const bool stack_;
  const std::shared_ptr<const engine::Crashes> crashes_;
};

}  // namespace ringfeed::server
