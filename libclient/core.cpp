// What the loader is, and its connection. Its epochs, weights and saved state are in the core_*.cpp files.

#include "client/core.hpp"

#include <fmt/core.h>

#include <utility>

#include "client/cuda.hpp"
#include "client/entropy.hpp"
#include "spec/encoding.hpp"
#include "spec/rules.hpp"

namespace ringfeed::client {
namespace {

bool is_dealt_by_default(const Sampler& sampler) {
  return std::holds_alternative<Weighted>(sampler) || std::holds_alternative<Balanced>(sampler) ||
         std::holds_alternative<Grouped>(sampler) || std::holds_alternative<Bucketed>(sampler);
}

}  // namespace

Core::Core(Options options)
    : options_(std::move(options)),
      distributed_(options_.distributed.value_or(is_dealt_by_default(options_.sampler))),
      seed_(options_.seed ? *options_.seed : options_.default_seed.value_or(random_bits())) {
  spec::validate(spec::Batching{.batch_size = options_.batch_size});
  if (options_.rank && options_.world_size) find_placement(options_);
  if (options_.timeout && !(options_.timeout->count() > 0)) throw ArgumentError("timeout must be above zero.");
  set_sampler(std::exchange(options_.sampler, {}));
  described_.on_error = options_.on_error;
  described_.cache = options_.cache;
  described_.stack = options_.stack;
  set_dataset(std::exchange(options_.dataset, {}));
  if (options_.pin_memory && !has_cuda()) {
    warn(options_.client, "pin_memory is set, but there is no CUDA driver, so batches will not be pinned.");
    options_.pin_memory = false;
  }
}

void Core::set_dataset(Dataset dataset) {
  describe_dataset(std::move(dataset), described_);
  setup_.reset();
}

void Core::set_sampler(Sampler sampler) {
  spec::validate(sampler);
  const auto* supplied = std::get_if<Supplied>(&sampler);
  if (supplied != nullptr && !supplied->open) throw ArgumentError("Supplied: open must be set.");
  described_.sampler = wire::Blob::copy_of(spec::serialize(sampler));
  whole_batches_ = spec::makes_batches(sampler);
  // Of the others, which can be large, the blob is all that is needed.
  options_.sampler = supplied != nullptr || std::holds_alternative<Weighted>(sampler) ? std::move(sampler) : Sampler();
  setup_.reset();
}

void Core::set_stack(bool stack) {
  if (std::exchange(described_.stack, stack) != stack) setup_.reset();
}

void Core::place(int rank, int world_size, std::shared_ptr<Store> store) {
  if (fixed_placement_) return;
  options_.rank = rank;
  options_.world_size = world_size;
  options_.store = std::move(store);
}

Placement Core::placement() const { return fixed_placement_ ? *fixed_placement_ : find_placement(options_); }

std::shared_ptr<Session> Core::session() {
  if (closed_) throw ArgumentError("the loader is closed.");
  if (!session_ || session_->is_inherited()) session_ = std::make_shared<Session>(options_);
  return session_;
}

std::shared_ptr<const Setup> Core::setup() {
  const auto session = this->session();
  const auto place = placement();
  const auto dealt = distributed_ ? place : Placement();
  described_.batching = {options_.batch_size, options_.drop_last, options_.even, dealt.rank, dealt.world_size};
  described_.augmentation_rank = distributed_ ? 0 : place.rank;
  if (!setup_ || setup_->request.batching != described_.batching ||
      setup_->request.augmentation_rank != described_.augmentation_rank) {
    described_.label = {label_job(options_), options_.name, place.rank, place.world_size};
    setup_ = session->prepare(described_);
    described_.dataset = setup_->request.dataset;
  }
  if (auto* sampler = std::get_if<Weighted>(&options_.sampler); sampler != nullptr && !sampler->weights.empty()) {
    ledger_.settle({0, make_table<double>("Weighted", sampler->weights, *sampler, setup_->found)});
    sampler->weights = std::vector<double>();
  }
  return setup_;
}

wire::Measured Core::measure(const std::shared_ptr<const Setup>& setup, std::int64_t units) {
  return session()->ask<wire::Measured>(setup, wire::Measure{units});
}

wire::Measured Core::length() {
  const auto current = setup();
  const auto* supplied = std::get_if<Supplied>(&options_.sampler);
  if (supplied == nullptr) return {current->found.steps, current->found.samples};
  if (!supplied->size) throw ArgumentError("the loader has no length, since its sampler has none.");
  return measure(current, supplied->size());
}

void Core::close() {
  if (session_) session_->close("the loader is closed.");
  closed_ = true;
  session_.reset();
  setup_.reset();
  latest_.reset();
  described_ = {};
  if (const auto& pinner = Pinner::of_process(); pinner->holds_any() && may_fence()) pinner->drain();
}

}  // namespace ringfeed::client
