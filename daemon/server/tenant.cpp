#include "server/tenant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "server/merging.hpp"
#include "spec/encoding.hpp"
#include "spec/rules.hpp"
#include "spec/weights.hpp"

namespace ringfeed::server {
namespace {

void check_witness(const wire::Witness& witness) {
  const auto stamp = sources::FileStamp::of(witness.path);
  if (stamp.device == witness.device && stamp.inode == witness.inode) return;
  throw DataError(
      fmt::format("the daemon does not see {} as this process does. It may be in another container, or its service may "
                  "hide that folder. Run `ringfeed serve --socket P` beside the trainer, and set RINGFEED_SOCKET=P.",
                  witness.path));
}

bool reads_paths(const Dataset& dataset) { return !std::holds_alternative<Named>(dataset); }

std::int64_t count_classes(std::span<const std::int64_t> labels) {
  return labels.empty() ? 0 : std::min(std::ranges::max(labels), spec::max_samples) + 1;
}

}  // namespace

const Tenant::Setup& Tenant::setup() const {
  if (!setup_) throw DaemonError("no loader has been prepared on this connection");
  return *setup_;
}

void Tenant::require_owner() const {
  if (peer_.access == Access::owner) return;
  throw DaemonError("this daemon belongs to another user, and offers you only its named datasets. Use Named.");
}

wire::Listed Tenant::answer(const wire::List& request) {
  require_owner();
  check_witness(request.root);
  return {wire::Blob::copy_of(spec::serialize(resources_.library.scan(request.root.path)->listing))};
}

std::shared_ptr<const OpenDataset> Tenant::open(const wire::Prepare& request) {
  if (setup_ && setup_->dataset->description.identity() == request.dataset.identity()) return setup_->dataset;
  if (peer_.access == Access::owner) std::ranges::for_each(request.witnesses, check_witness);
  const auto make = [&] {
    auto dataset = spec::deserialize<Dataset>(request.dataset.bytes());
    if (spec::any_part(dataset, reads_paths)) require_owner();
    const auto source = resources_.library.open(std::move(dataset));
    if (source->size() > spec::max_samples) {
      throw ArgumentError(
          fmt::format("the dataset has {} samples, and the limit is {}.", source->size(), spec::max_samples));
    }
    return std::make_shared<const OpenDataset>(OpenDataset{request.dataset, source, count_classes(source->labels())});
  };
  return resources_.datasets.get(fmt::format("{} {}", peer_.uid, request.dataset.fingerprint()), make,
                                 [](const OpenDataset& old) { return old.source->is_current(); });
}

wire::Prepared Tenant::answer(const wire::Prepare& request) {
  spec::validate(request.batching);
  auto sampler = spec::deserialize<Sampler>(request.sampler.bytes());
  spec::validate(sampler);
  const auto dataset = open(request);
  const auto& source = *dataset->source;
  plan::Recipe recipe{std::move(sampler), source.size(), request.batching};
  const auto length = plan::measure(recipe);
  auto order_key = fmt::format("{} {} {} {} {}", peer_.uid, source.fingerprint(), source.size(),
                               request.sampler.fingerprint(), plan::order_size(recipe));
  setup_ =
      std::make_shared<const Setup>(Setup{dataset, std::move(recipe), std::move(order_key), request.augmentation_rank,
                                          request.on_error, setup_ ? setup_->number + 1 : 0});

  const std::scoped_lock lock(mutex_);
  status_ = {.pid = peer_.pid,
             .uid = peer_.uid,
             .rank = request.batching.rank,
             .world_size = request.batching.world_size,
             .dataset = source.title(),
             .dataset_size = source.size()};
  return {dataset->description, source.fingerprint(), source.size(), dataset->classes, length.steps, length.samples};
}

wire::Merged Tenant::answer(const wire::Merge& request) const {
  return merge_weights(setup().recipe, request.base, {&request.contribution, 1});
}

wire::Met Tenant::conclude(std::span<const wire::Offer> offers, int own_rank) const {
  std::vector<wire::Contribution> contributions;
  for (const auto& offer : offers) contributions.push_back(offer.contribution);
  return {offers.front().seed,
          merge_weights(setup().recipe, offers[static_cast<std::size_t>(own_rank)].base, contributions)};
}

std::shared_ptr<const engine::Course> Tenant::make_course(Resources& resources, const Setup& setup,
                                                          const wire::EpochKey& key) {
  const auto dice = plan::dice_for(setup.recipe, key.seed, key.epoch);
  const auto name =
      fmt::format("{} {} {} {} {}", setup.order_key, dice.seed, dice.epoch, dice.owner, key.weights.identity());
  auto order = resources.orders.get(name, [&] {
    const spec::WeightTable table(key.weights.bytes(), setup.recipe.dataset_size);
    const auto with_weights = std::make_shared<std::pair<wire::Blob, std::unique_ptr<plan::Order>>>(
        key.weights, plan::make_order(setup.recipe, dice, table.values));
    return std::shared_ptr<const plan::Order>(with_weights, with_weights->second.get());
  });
  return std::make_shared<const engine::Course>(
      engine::Course{setup.dataset->source, plan::Plan(setup.recipe, dice, std::move(order)), key.seed, key.epoch,
                     setup.augmentation_rank, setup.on_error});
}

wire::Started Tenant::answer(const wire::Start& request) {
  const auto run_key = [&](const wire::EpochKey& key) {
    return fmt::format("{} {} {} {}", setup().number, key.seed, key.epoch, key.weights.identity());
  };
  if (feed_ && feed_->has_failed()) drop_ring();
  auto run = feed_ && request.step == 0 ? feed_->adopt(run_key(request.key)) : std::nullopt;
  if (!run) {
    auto course = make_course(resources_, setup(), request.key);
    if (request.step < 0 || request.step >= course->plan.steps()) throw ArgumentError("the epoch has no such batch");
    provide_ring(course, request.step);
    run = feed_->start(std::move(course), request.step);
  }
  if (request.prefetch_next_epoch && request.key.epoch < INT64_MAX) {
    auto next = request.key;
    ++next.epoch;
    feed_->speculate(run_key(next),
                     [&resources = resources_, setup = setup_, next] { return make_course(resources, *setup, next); });
  }

  const std::scoped_lock lock(mutex_);
  status_->epoch = request.key.epoch;
  const auto& grant = feed_->grant();
  return {*run, grant.id, grant.memory, grant.ring.slots(), grant.ring.slot_bytes()};
}

void Tenant::provide_ring(const std::shared_ptr<const engine::Course>& course, std::int64_t step) {
  const engine::Assembly first(course, step);
  const auto old_bytes = feed_ ? feed_->grant().ring.slot_bytes() : 0;
  if (first.bytes() <= old_bytes) return;
  drop_ring();
  // With room to spare when it grows, since samples that vary in size would have it grow again and again.
  const auto widest = course->plan.widest();
  const auto bytes = std::max(first.bytes_for(static_cast<std::size_t>(widest)), old_bytes + old_bytes / 2);
  auto feed = std::make_unique<engine::Feed>(
      resources_.pool, resources_.rings.grant(bytes, widest, resources_.pool.workers()), batches_);
  const std::scoped_lock lock(mutex_);
  feed_ = std::move(feed);
}

wire::Previewed Tenant::answer(const wire::Preview& request) {
  const auto course = make_course(resources_, setup(), request.key);
  if (std::cmp_greater(course->plan.steps() * course->plan.widest(), resources_.rings.budget() / 8)) {
    throw DaemonError("the epoch has too many indices to list them within the daemon's rings.memory.");
  }
  std::vector<std::int64_t> indices;
  for (std::int64_t step = 0; step < course->plan.steps(); ++step) {
    const auto draws = course->plan.batch(step);
    indices.insert(indices.end(), draws.indices.begin(), draws.indices.end());
  }
  return {wire::Blob::copy_of(std::as_bytes(std::span(indices)))};
}

void Tenant::drop_ring() {
  std::unique_lock lock(mutex_);
  const auto feed = std::move(feed_);
  lock.unlock();
}

void Tenant::release() {
  drop_ring();
  setup_.reset();
}

std::optional<wire::LoaderStatus> Tenant::status() const {
  const std::scoped_lock lock(mutex_);
  auto status = status_;
  if (status && feed_) {
    const auto& grant = feed_->grant();
    status->batches = batches_;
    status->ring_id = grant.id;
    status->ring_slots = grant.ring.slots();
    status->ring_bytes = static_cast<std::int64_t>(grant.ring.bytes());
    status->ring_locked = grant.locked;
  }
  return status;
}

void Tenant::close_ring() const {
  const std::scoped_lock lock(mutex_);
  if (feed_) feed_->grant().ring.close();
}

}  // namespace ringfeed::server
