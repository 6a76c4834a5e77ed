#include "server/setup.hpp"

#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "sources/indices.hpp"
#include "spec/encoding.hpp"
#include "spec/rules.hpp"
#include "spec/weights.hpp"

namespace ringfeed::server {
namespace {

/// Far beyond any epoch, and small enough for no sum to overflow.
constexpr std::int64_t max_position = std::int64_t{1} << 43;

std::uint64_t next_number() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

void check_position(std::int64_t position) {
  if (position < 0 || position > max_position)
    throw ArgumentError(fmt::format("{} is no length for an epoch.", position));
}

/// The name leaves out transforms and users, whose samples come from the same pixels.
std::shared_ptr<cache::Interest> interest_in(const sources::Source& source, cache::Cache& cache) {
  return std::make_shared<cache::Interest>(
      cache, fmt::format("{} {} {}", source.fingerprint(), source.size(), source.title()), source.size());
}

}  // namespace

void check_message_size(const char* what, const wire::Blob& description, const LimitConfig& limits) {
  if (description.size() <= std::to_underlying(limits.message)) return;
  throw ArgumentError(fmt::format(
      "the message that describes the {} has {} bytes, and the limit is {} (limits.message in the daemon's config).",
      what, description.size(), std::to_underlying(limits.message)));
}

Setup::Setup(Resources& resources, uid_t uid, std::shared_ptr<const OpenDataset> dataset, const wire::Prepare& request)
    : dataset(std::move(dataset)),
      interest(request.cache ? interest_in(*this->dataset->source, resources.cache) : nullptr),
      resources_(resources),
      number_(next_number()),
      data_name_(
          fmt::format("{} {}", uid, this->dataset->description.fingerprint() + this->dataset->source->fingerprint())),
      sampler_name_(request.sampler.fingerprint()),
      batching_(request.batching),
      augmentation_rank_(request.augmentation_rank),
      on_error_(request.on_error),
      stack_(request.stack),
      crashes_(request.crash_log ? std::make_shared<const engine::Crashes>(request.crash_log) : nullptr) {
  spec::validate(batching_);
  scheme = scheme_of(request.sampler, Role::sampler, *this->dataset->source);
  length = course({})->plan.length();
}

std::shared_ptr<const plan::Scheme> Setup::scheme_of(const wire::Blob& encoded, Role role,
                                                     const sources::Source& source) const {
  check_message_size("sampler", encoded, resources_.limits);
  const auto name =
      fmt::format("{} {} {} {}", data_name_, source.size(), std::to_underlying(role), encoded.fingerprint());
  return resources_.schemes.get(name, [&] {
    const auto sampler = spec::deserialize<Sampler>(encoded.bytes());
    // Any other would draw from all possible keys, whatever the limits, and ranks would share what is each one's own.
    if (role == Role::piece && !std::holds_alternative<IndexList>(sampler) &&
        !std::holds_alternative<BatchList>(sampler)) {
      throw ArgumentError("a piece of an order must be a list of indices or of batches.");
    }
    return std::make_shared<const plan::Scheme>(
        plan::make_scheme(sampler, source.size(), source.labels(), resources_.limits.samples));
  });
}

std::shared_ptr<const engine::Course> Setup::course(const wire::EpochKey& key,
                                                    std::optional<wire::Substitute> substitute) const {
  const auto& piece = key.piece;
  check_position(piece.first_step);
  check_position(piece.first_position);
  const auto source = piece.keys ? sources::bare_indices({.size = spec::max_samples}) : dataset->source;
  const auto dice = scheme->dice(key.seed, key.epoch, batching_.rank);
  const auto name = fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}", data_name_, source->size(), sampler_name_,
                                batching_.batch_size, batching_.world_size, batching_.drop_last, batching_.even,
                                dice.seed, dice.epoch, dice.owner, key.weights.identity(), piece.list.identity());
  auto draft = resources_.drafts.get(name, [&] {
    const spec::WeightTable table(key.weights.bytes(), dataset->source->size());
    const auto with_weights = std::make_shared<std::pair<wire::Blob, plan::Draft>>(
        key.weights,
        (piece.list ? scheme_of(piece.list, Role::piece, *source) : scheme)->draft(dice, table.values, batching_));
    return std::shared_ptr<const plan::Draft>(with_weights, &with_weights->second);
  });
  plan::Plan plan(std::move(draft), dice, batching_, {piece.first_step, piece.first_position});
  return std::make_shared<const engine::Course>(engine::Course{source, std::move(plan), key.seed, key.epoch,
                                                               augmentation_rank_, on_error_, stack_, substitute,
                                                               interest, crashes_});
}

std::string Setup::name_of(const wire::EpochKey& key) const {
  return fmt::format("{} {} {} {} {}", number_, key.seed, key.epoch, key.weights.identity(), key.piece.list.identity());
}

plan::Length Setup::measure(std::int64_t units) const {
  if (units < 0) check_position(units);
  const plan::Dealing dealing(units, scheme->whole_batches ? plan::one_at_a_time(batching_) : batching_);
  return {dealing.steps(), dealing.samples()};
}

}  // namespace ringfeed::server
