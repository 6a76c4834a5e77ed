#include "ringfeed/loader.hpp"

#include <utility>

#include "client/core.hpp"
#include "spec/encoding.hpp"

namespace ringfeed {
namespace {

/// Holds a core's mutex until the end of the expression that made it.
class Locked {
 public:
  explicit Locked(const std::shared_ptr<client::Core>& core) : core_(core), lock_(core->mutex) {}
  client::Core* operator->() const { return core_.get(); }

 private:
  std::shared_ptr<client::Core> core_;
  std::scoped_lock<std::recursive_mutex> lock_;
};

}  // namespace

Epoch::Epoch(std::shared_ptr<client::Core> core, std::shared_ptr<client::Pass> pass)
    : core_(std::move(core)), pass_(std::move(pass)) {}

std::optional<Batch> Epoch::next() { return Locked(core_)->next(*pass_); }

bool Epoch::has_begun() const {
  const Locked lock(core_);
  return pass_->cursor || pass_->finished;
}

bool Epoch::at_boundary() const {
  const Locked lock(core_);
  const auto& cursor = pass_->cursor;
  return !pass_->finished && (!cursor || cursor->step - cursor->held >= cursor->end_step);
}

std::optional<Batch> Epoch::look_ahead() { return Locked(core_)->look_ahead(*pass_); }
void Epoch::advance(const Stats& own) { Locked(core_)->advance(*pass_, own); }
void Epoch::discard() { Locked(core_)->advance(*pass_, {}); }

void Epoch::rewind() {
  const Locked lock(core_);
  client::Core::rewind(*pass_);
}

std::size_t Epoch::held() const {
  const Locked lock(core_);
  return pass_->held.size();
}

Batch Epoch::substitute(std::size_t batch, std::int64_t sample, int attempt) {
  return Locked(core_)->substitute(*pass_, batch, {sample, attempt});
}

std::string Epoch::keys() const {
  const Locked lock(core_);
  const auto bytes = pass_->cursor ? pass_->cursor->key.piece.keys.as<char>() : std::span<const char>();
  return {bytes.begin(), bytes.end()};
}

Loader::Loader(Options options) : core_(std::make_shared<client::Core>(std::move(options))) {}

Epoch Loader::iterate() { return {core_, std::make_shared<client::Pass>()}; }
Epoch Loader::preview() { return {core_, std::make_shared<client::Pass>(Locked(core_)->preview())}; }
// NOLINTNEXTLINE(bugprone-unchecked-optional-access): a preview has a batch.
Batch Loader::peek() { return *preview().next(); }
BatchList Loader::peek_order() { return Locked(core_)->peek_order(); }

std::int64_t Loader::size() { return Locked(core_)->length().steps; }
std::int64_t Loader::num_samples() { return Locked(core_)->length().samples; }
std::int64_t Loader::dataset_size() { return Locked(core_)->setup()->found.dataset_size; }
int Loader::rank() const { return Locked(core_)->placement().rank; }
int Loader::world_size() const { return Locked(core_)->placement().world_size; }

std::int64_t Loader::epoch() const { return Locked(core_)->epoch(); }
void Loader::set_epoch(std::int64_t epoch) { Locked(core_)->set_epoch(epoch); }

void Loader::set_weights(std::span<const double> weights) { Locked(core_)->set_weights(weights); }
void Loader::set_weights(std::span<const float> weights) { Locked(core_)->set_weights(weights); }

void Loader::update_weights(std::span<const std::int64_t> indices, std::span<const double> values,
                            std::optional<Stamp> stamp) {
  Locked(core_)->update_weights(indices, values, stamp);
}

void Loader::update_weights(std::span<const std::int64_t> indices, std::span<const float> values,
                            std::optional<Stamp> stamp) {
  Locked(core_)->update_weights(indices, values, stamp);
}

Stamp Loader::stamp() { return Locked(core_)->stamp(); }
Weights Loader::weights() { return Locked(core_)->weights(); }
void Loader::sync() { Locked(core_)->sync(); }

State Loader::state() { return Locked(core_)->state(); }
void Loader::load_state(const State& state) { Locked(core_)->load_state(state); }

void Loader::set_sampler(Sampler sampler) { Locked(core_)->set_sampler(std::move(sampler)); }
void Loader::set_stack(bool stack) { Locked(core_)->set_stack(stack); }
void Loader::set_pin_memory(bool pin_memory) { Locked(core_)->set_pin_memory(pin_memory); }
void Loader::set_dataset(Dataset dataset) { Locked(core_)->set_dataset(std::move(dataset)); }

void Loader::place(int rank, int world_size, std::shared_ptr<Store> store) {
  Locked(core_)->place(rank, world_size, std::move(store));
}

Stats Loader::stats() const { return Locked(core_)->stats(); }
void Loader::close() { Locked(core_)->close(); }

Listing list_folder(const std::string& root, const ClientOptions& client) {
  wire::Prepare described;
  client::describe_dataset(ImageFolder{.root = root}, described);
  const auto listed = client::Lifeline(client, {}).persist([&](client::Link& link) {
    return link.call<wire::Listed>(wire::List{described.witnesses.front()});
  });
  return spec::deserialize<Listing>(listed.listing.bytes());
}

}  // namespace ringfeed
