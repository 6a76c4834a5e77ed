#include "spec/rules.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "ringfeed/error.hpp"
#include "spec/overloaded.hpp"
#include "spec/transform_rules.hpp"
#include "spec/weights.hpp"

namespace ringfeed::spec {
namespace {

template <class... Args>
void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (!holds) throw ArgumentError(fmt::format(otherwise, std::forward<Args>(args)...));
}

bool is_path(const std::string& text) { return !text.empty() && text.find('\0') == std::string::npos; }

void check(const ImageFolder& folder) {
  require(is_path(folder.root), "ImageFolder: root must be a path.");
  validate(std::span(folder.transform));
}

void check(const Images& images) {
  require(images.paths.size() == images.labels.size(), "Images: got {} paths and {} labels.", images.paths.size(),
          images.labels.size());
  for (std::size_t i = 0; i < images.paths.size(); ++i) {
    require(is_path(images.paths[i]), "Images: the entry at index {} is not a path.", i);
  }
  validate(std::span(images.transform));
}

void check(const Named& named) { require(!named.name.empty(), "Named: the name is empty."); }

void check(const Sequential&) {}
void check(const Shuffled&) {}

void check(const Weighted& sampler) {
  const auto draws = sampler.num_samples.value_or(1);
  require(draws >= 1 && draws <= max_samples, "Weighted: num_samples must be from 1 to {}, not {}.", max_samples,
          draws);
  require(sampler.floor >= 0 && sampler.floor <= 1, "Weighted: floor is a share from 0 to 1, not {}.", sampler.floor);
  check_weights("Weighted", sampler.weights);
}

}  // namespace

void validate(const Dataset& dataset) {
  std::visit([](const auto& one) { check(one); }, dataset);
}

void validate(const Sampler& sampler) {
  std::visit([](const auto& one) { check(one); }, sampler);
}

void validate(const Batching& batching) {
  require(batching.batch_size >= 1 && batching.batch_size <= max_batch_size, "batch_size must be from 1 to {}, not {}.",
          max_batch_size, batching.batch_size);
  require(batching.world_size >= 1 && batching.world_size <= max_world_size, "world_size must be from 1 to {}, not {}.",
          max_world_size, batching.world_size);
  require(batching.rank >= 0 && batching.rank < batching.world_size,
          "rank must be from 0 to {} when world_size is {}, not {}.", batching.world_size - 1, batching.world_size,
          batching.rank);
}

bool any_part(const Dataset& dataset, const std::function<bool(const Dataset&)>& holds) { return holds(dataset); }

void anchor(std::string& path, const std::filesystem::path& base) {
  if (path.starts_with('/')) return;
  const char* home = path == "~" || path.starts_with("~/") ? std::getenv("HOME") : nullptr;
  path = home != nullptr ? home + path.substr(1) : base.native() + '/' + path;
}

void anchor(Dataset& dataset, const std::filesystem::path& base) {
  std::visit(Overloaded{[&](ImageFolder& folder) { anchor(folder.root, base); },
                        [&](Images& images) {
                          for (auto& path : images.paths) anchor(path, base);
                        },
                        [](Named&) {}},
             dataset);
}

}  // namespace ringfeed::spec
