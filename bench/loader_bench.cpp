// The C++ side of the sweep. It prints the median seconds of one thing that a trainer does:
//   loader_bench WHAT DATASET SAMPLER BATCH_SIZE TIMES ROUNDS
// DATASET is a named one, a folder, or a number of bare indices.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <ranges>
#include <ringfeed/ringfeed.hpp>

namespace {

using namespace ringfeed;

template <class Value>
std::vector<Value> cycle(std::int64_t size, std::int64_t period) {
  return std::views::iota(std::int64_t{0}, size) |
         std::views::transform([&](std::int64_t index) { return static_cast<Value>(1 + index % period); }) |
         std::ranges::to<std::vector>();
}

Sampler sampler_of(const std::string& name, std::int64_t size, std::int64_t batch_size) {
  if (name == "sequential") return Sequential();
  if (name == "Weighted") return Weighted{cycle<double>(size, 97)};
  if (name == "Weighted without replacement") return Weighted{.weights = cycle<double>(size, 97), .replacement = false};
  if (name == "Balanced") return Balanced{cycle<std::int64_t>(size, 5)};
  if (name == "Grouped") return Grouped{cycle<std::int64_t>(size, 5)};
  if (name == "Bucketed") return Bucketed{cycle<std::int64_t>(size, 97), 97 * batch_size};
  if (name == "a list") return IndexList{std::views::iota(std::int64_t{0}, size) | std::ranges::to<std::vector>()};
  return Shuffled();
}

Options options_of(const std::string& dataset, const std::string& sampler, std::int64_t batch_size) {
  const std::int64_t size = std::strtoll(dataset.c_str(), nullptr, 10);
  Options options{.batch_size = batch_size, .sampler = sampler_of(sampler, size, batch_size), .cache = false};
  options.distributed = true;
  options.job = "sweep";
  if (size > 0) {
    options.dataset = Indices{size};
  } else {
    options.dataset = dataset.starts_with('/') ? Dataset(ImageFolder{dataset}) : Dataset(Named{dataset});
  }
  return options;
}

/// The action, for a loader that has been made ready for it.
std::function<void()> prepare(const std::string& what, Loader& loader, const Options& options) {
  if (what == "open") return [&] { Loader(options).iterate().next(); };
  const auto run_epoch = [&] { std::ranges::for_each(loader, [](const Batch&) {}); };
  run_epoch();
  if (what == "epoch") return run_epoch;
  const auto epoch = std::make_shared<Epoch>(loader.iterate());
  for (auto step = loader.size() / 2; step > 0; --step) epoch->next();
  if (what == "state") return [&, epoch] { loader.state().to_bytes(); };
  if (what == "resume") {
    return [&, state = loader.state()] {
      loader.load_state(state);
      loader.iterate().next();
    };
  }
  return [&, indices = epoch->next().value().indices, values = cycle<float>(options.batch_size, 97)] {
    loader.update_weights(indices, std::span(values));
  };
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 7) throw ArgumentError("usage: loader_bench WHAT DATASET SAMPLER BATCH_SIZE TIMES ROUNDS");
  const auto options = options_of(argv[2], argv[3], std::stoi(argv[4]));
  Loader loader(options);
  const auto action = prepare(argv[1], loader, options);
  const int times = std::stoi(argv[5]);
  std::vector<double> rounds(std::stoul(argv[6]));
  for (auto& seconds : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (int time = 0; time < times; ++time) action();
    seconds = Seconds(std::chrono::steady_clock::now() - start).count() / times;
  }
  std::ranges::sort(rounds);
  fmt::print("{}\n", rounds.at(rounds.size() / 2));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
