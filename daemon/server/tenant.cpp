#include "server/tenant.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "server/merging.hpp"
#include "server/meter.hpp"
#include "server/roster.hpp"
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

bool reads_paths(const Dataset& dataset) {
  return !std::holds_alternative<Named>(dataset) && !std::holds_alternative<Indices>(dataset);
}

std::int64_t count_classes(std::span<const std::int64_t> labels) {
  return labels.empty() ? 0 : std::min(std::ranges::max(labels), spec::max_samples) + 1;
}

void check_start(const wire::Start& request, const plan::Plan& plan) {
  if (request.step < request.key.piece.first_step || request.step >= plan.end_step())
    throw ArgumentError("the epoch has no such batch");
  if (!request.substitute) return;
  const auto [sample, attempt] = *request.substitute;
  if (sample < 0 || sample >= std::ssize(plan.batch(request.step).indices))
    throw ArgumentError("the batch has no such sample");
  if (attempt < 0 || attempt >= spec::max_substitutes)
    throw ArgumentError(fmt::format("a sample has {} substitutes, numbered from 0", spec::max_substitutes));
}

cache::Odds odds_with_weights(const plan::Plan& plan, const wire::Blob& weights) {
  if (!plan.odds()) return nullptr;
  return [odds = plan.odds(), weights](std::int64_t index) { return odds(index); };
}

/// The batches of photos of mixed sizes vary a lot if they are small, and little if they are large.
std::size_t with_slack(std::size_t bytes) {
  return bytes + std::max(bytes / 2, std::min<std::size_t>(2 * bytes, 32 << 20));
}

}  // namespace

const Setup& Tenant::setup() const {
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
  check_message_size("dataset", request.dataset, resources_.limits);
  if (setup_ && setup_->dataset->description.identity() == request.dataset.identity()) return setup_->dataset;
  if (peer_.access == Access::owner) std::ranges::for_each(request.witnesses, check_witness);
  const auto make = [&] {
    auto dataset = spec::deserialize<Dataset>(request.dataset.bytes());
    if (spec::any_part(dataset, reads_paths)) require_owner();
    const auto source = resources_.library.open(std::move(dataset), {&named_->datasets, request.cache, request.whole});
    return std::make_shared<const OpenDataset>(OpenDataset{request.dataset, source, count_classes(source->labels())});
  };
  // With the user, since whoever finds a dataset here is not asked whether they may open it.
  const auto key = fmt::format("{} {} {} {} {}", peer_.uid, named_->number, request.cache, request.whole,
                               request.dataset.fingerprint());
  return resources_.datasets.get(key, make, [](const OpenDataset& old) { return old.source->is_current(); });
}

wire::Prepared Tenant::answer(const wire::Prepare& request) {
  setup_ = std::make_shared<const Setup>(resources_, peer_.uid, open(request), request);
  const auto& dataset = setup_->dataset;
  const auto& source = *dataset->source;
  const auto& length = setup_->length;

  const std::scoped_lock lock(mutex_);
  counted_ = setup_->interest;
  auto& status = status_ ? *status_ : status_.emplace(wire::LoaderStatus{.pid = peer_.pid, .uid = peer_.uid});
  // Cut, or one user's names could make the status too large to be sent to anyone.
  status.job = request.label.job.substr(0, spec::max_name_bytes);
  status.name = request.label.name.substr(0, spec::max_name_bytes);
  status.rank = request.label.rank;
  status.world_size = request.label.world_size;
  status.dataset = source.title();
  status.dataset_size = source.size();
  return {dataset->description, source.fingerprint(), source.size(), dataset->classes, length.steps, length.samples};
}

wire::Listed Tenant::answer(const wire::Labels&) const {
  const auto& source = *setup().dataset->source;
  return {wire::Blob::copy_of(spec::serialize(Listing{.classes = std::ranges::to<std::vector>(source.classes()),
                                                      .labels = std::ranges::to<std::vector>(source.labels())}))};
}

wire::Measured Tenant::answer(const wire::Measure& request) const {
  const auto length = setup().measure(request.units);
  return {length.steps, length.samples};
}

std::size_t Tenant::table_bytes() const {
  return static_cast<std::size_t>(setup().dataset->source->size()) * sizeof(double);
}

wire::Lent Tenant::answer(const wire::Borrow&) {
  sets_weights_ = true;
  return {blank_ && blank_bytes_ == table_bytes() ? blank_->take() : wire::Fd()};
}

/// A client that has set all weights for this epoch is likely to do so for the next.
void Tenant::keep_blank() {
  blank_bytes_ = table_bytes();
  if (!std::exchange(sets_weights_, false) || blank_bytes_ < 1 << 20 || blank_bytes_ > resources_.cache.budget()) {
    return blank_.reset();
  }
  blank_ = resources_.blanks.get(
      fmt::format("{} {}", peer_.uid, blank_bytes_),
      [&] { return std::make_shared<const engine::Blank>(resources_.pool, blank_bytes_); },
      [](const engine::Blank& old) { return !old.is_taken(); });
}

wire::Merged Tenant::answer(const wire::Merge& request) const {
  return merge_weights(setup(), request.base, {&request.contribution, 1});
}

wire::Met Tenant::conclude(std::span<const wire::Offer> offers, int own_rank) const {
  std::vector<wire::Contribution> contributions;
  for (const auto& offer : offers) contributions.push_back(offer.contribution);
  const auto& first = offers.front();
  return {first.seed, merge_weights(setup(), offers[static_cast<std::size_t>(own_rank)].base, contributions),
          first.piece, first.complaint};
}

wire::Started Tenant::answer(const wire::Start& request) {
  resources_.library.recheck_files();
  if (feed_ && feed_->has_failed()) drop_ring();
  auto run =
      feed_ && request.step == 0 && !request.substitute ? feed_->adopt(setup().name_of(request.key)) : std::nullopt;
  if (!run) {
    auto course = setup().course(request.key, request.substitute);
    check_start(request, course->plan);
    provide_ring(course, request.step);
    if (course->interest) course->interest->expect(odds_with_weights(course->plan, request.key.weights));
    run = feed_->start(std::move(course), request.step);
  }
  if (request.prefetch_next_epoch && !request.substitute && request.key.epoch < INT64_MAX) {
    auto next = request.key;
    ++next.epoch;
    feed_->speculate(setup().name_of(next), [setup = setup_, next] { return setup->course(next); });
  }

  keep_blank();

  const std::scoped_lock lock(mutex_);
  status_->epoch = request.key.epoch;
  const auto& grant = feed_->grant();
  return {*run, grant.id, grant.memory, grant.ring.slots(), grant.ring.slot_bytes()};
}

void Tenant::provide_ring(const std::shared_ptr<const engine::Course>& course, std::int64_t step) {
  const engine::Assembly first(course, step);
  const auto old_bytes = feed_ ? feed_->grant().ring.slot_bytes() : 0;
  const auto needed = std::max(first.bytes(), feed_ ? feed_->largest_overflow() : 0);
  if (needed <= old_bytes) return;
  drop_ring();
  const auto widest = course->plan.widest();
  const auto typical = std::max(first.bytes_for(static_cast<std::size_t>(widest)), needed);
  // With room to spare when it grows, since samples that vary in size would have it grow again and again.
  const auto bytes = std::max(course->stack ? typical : with_slack(typical), old_bytes + old_bytes / 2);
  if (batches_ == 0) spdlog::info("{} begins to load {}", introduce(*status_), status_->dataset);
  auto feed = std::make_unique<engine::Feed>(
      resources_.pool, resources_.rings.grant(bytes, widest, resources_.pool.workers(), first.shares_chunks()),
      batches_);
  const std::scoped_lock lock(mutex_);
  feed_ = std::move(feed);
}

wire::Previewed Tenant::answer(const wire::Preview& request) {
  const auto course = setup().course(request.key);
  if (std::cmp_greater(course->plan.length().samples, resources_.rings.budget() / 64)) {
    throw DaemonError("the epoch has too many indices to list them within the daemon's rings.memory.");
  }
  BatchList order;
  for (auto step = request.key.piece.first_step; step < course->plan.end_step(); ++step) {
    order.batches.push_back(course->plan.batch(step).indices);
  }
  return {wire::Blob::copy_of(spec::serialize(Sampler(std::move(order))))};
}

void Tenant::drop_ring() {
  std::unique_lock lock(mutex_);
  const auto feed = std::move(feed_);
  if (feed && status_) add_tally(feed->grant().ring.header().tally, *status_);
  lock.unlock();
}

void Tenant::release() {
  drop_ring();
  setup_.reset();
  blank_.reset();
}

std::optional<wire::LoaderStatus> Tenant::status() const {
  const std::scoped_lock lock(mutex_);
  if (!status_) return {};
  auto status = *status_;
  status.batches = batches_;
  if (const auto interest = counted_.lock()) {
    status.cache_hits = interest->from_pixels;
    status.entry_point_hits = interest->from_entry_points;
    status.cache_misses = interest->from_scratch + status.entry_point_hits;
  }
  if (feed_) {
    const auto& grant = feed_->grant();
    add_tally(grant.ring.header().tally, status);
    status.ring_id = grant.id;
    status.ring_slots = grant.ring.slots();
    status.ring_filled = grant.ring.filled_slots();
    status.ring_bytes = static_cast<std::int64_t>(grant.ring.bytes());
    status.ring_locked = grant.locked;
  }
  return status;
}

void Tenant::close_ring() const {
  const std::scoped_lock lock(mutex_);
  if (feed_) feed_->grant().ring.close();
}

}  // namespace ringfeed::server
