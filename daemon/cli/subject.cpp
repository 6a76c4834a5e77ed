#include "cli/subject.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "client/link.hpp"
#include "client/setup.hpp"
#include "server/config.hpp"
#include "spec/encoding.hpp"
#include "spec/paths.hpp"

namespace ringfeed::cli {
namespace {

namespace fs = std::filesystem;

bool names_shards(const std::string& word) {
  return word.contains(".tar") || (!fs::exists(word) && word.find_first_of("*?[{") != std::string::npos);
}

bool is_array(const fs::path& path) {
  const auto holds = [&](const char* name) { return fs::exists(path / name); };
  return !fs::is_directory(path) || std::ranges::any_of(std::array{"zarr.json", ".zarray", "attributes.json"}, holds);
}

/// ImageNet's class folders often lie beside the tars that they came from, and count for more.
bool holds_only_shards(const fs::path& folder) {
  bool found = false;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_directory()) return false;
    found |= entry.path().extension() == ".tar";
  }
  return found;
}

Dataset declared(const std::string& name, const std::string& config) {
  auto datasets = server::load_config(config).datasets;
  if (!datasets.contains(name)) throw ArgumentError(fmt::format("{} has no dataset \"{}\".", config, name));
  return std::move(datasets[name]);
}

Dataset dataset_of(const Target& target, const std::vector<Transform>& default_steps) {
  const auto& words = target.words;
  const auto& first = words.front();
  const auto steps =
      target.transform.empty() ? default_steps : server::parse_transform("--transform", target.transform);
  if (target.config.empty() && words.size() == 1 && fs::is_directory(first) && !is_array(first)) {
    if (holds_only_shards(first)) return Shards{{spec::literal_pattern(first) + "/*.tar"}, steps};
    return ImageFolder{first, steps};
  }
  if (target.config.empty() && std::ranges::all_of(words, names_shards)) {
    Shards shards{.transform = steps};
    for (const auto& word : words) shards.pattern.push_back(fs::exists(word) ? spec::literal_pattern(word) : word);
    return shards;
  }
  if (!target.transform.empty()) {
    throw ArgumentError("--transform is for a folder of images or for shards. A named dataset has its own.");
  }
  const bool is_name = words.size() == 1 && (!target.config.empty() || !(first.contains('/') || fs::exists(first)));
  if (is_name) return target.config.empty() ? Named{first} : declared(first, target.config);
  if (!target.config.empty()) throw ArgumentError("with --config, give the name of one of its datasets.");
  for (const auto& word : words) {
    if (!fs::exists(word)) throw ArgumentError(fmt::format("there is no file or folder {}", word));
    if (!is_array(word))
      throw ArgumentError(fmt::format("{} is not an array. Give one folder of images at a time.", word));
  }
  return Arrays{words};
}

}  // namespace

Subject::Subject(const std::string& socket, const Target& target, const std::vector<Transform>& steps)
    : options{.dataset = dataset_of(target, steps),
              .rank = 0,
              .world_size = 1,
              .cache = false,
              .stack = false,
              .client = {.socket = socket, .program = fs::read_symlink("/proc/self/exe")}} {
  const auto link = client::Link::open(options.client, client::IfNone::start_private);
  if (const auto* named = std::get_if<Named>(&options.dataset)) {
    const auto known = link->call<wire::DaemonStatus>(wire::Status()).datasets;
    if (!std::ranges::contains(known, named->name, &wire::NamedStatus::name)) {
      throw ArgumentError(fmt::format(
          "{} is no file or folder here, nor a named dataset of the daemon's. `ringfeed status` lists those, and "
          "--socket names another daemon.",
          named->name));
    }
  }
  wire::Prepare request{.sampler = wire::Blob::copy_of(spec::serialize(Sampler())), .cache = false};
  client::describe_dataset(options.dataset, request);
  size = link->call<wire::Prepared>(request).dataset_size;
  listing = spec::deserialize<Listing>(link->call<wire::Listed>(wire::Labels()).listing.bytes());
}

std::string Subject::class_of(std::int64_t label) const {
  const bool has_name = label >= 0 && label < std::ssize(listing.classes);
  return has_name ? listing.classes[static_cast<std::size_t>(label)] : std::to_string(label);
}

}  // namespace ringfeed::cli
