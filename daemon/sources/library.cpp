#include "sources/library.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "ringfeed/error.hpp"
#include "sources/array_sources.hpp"
#include "sources/composite.hpp"
#include "sources/image_files.hpp"
#include "sources/indices.hpp"
#include "sources/raw_images.hpp"
#include "sources/shards.hpp"
#include "spec/overloaded.hpp"
#include "spec/rules.hpp"

namespace ringfeed::sources {
namespace {

/// What `make` returns, unless an earlier index under `key` still holds.
template <class Index, class Make>
std::shared_ptr<const Index> kept_index(cache::Shared<Index>& shared, cache::Cache& cache, const std::string& key,
                                        Make make) {
  auto index = shared.get(
      key, [&] { return std::make_shared<const Index>(make()); }, [](const Index& old) { return old.is_current(); });
  cache.keep(key, index, index->bytes());
  return index;
}

const Dataset& look_up(const NamedDatasets* named, const std::string& name) {
  if (named != nullptr && named->contains(name)) return named->at(name);
  throw ArgumentError(fmt::format(
      "Named: the daemon's config has no dataset \"{}\". It has {}.", name,
      named == nullptr || named->empty() ? "none" : fmt::to_string(fmt::join(std::views::keys(*named), ", "))));
}

}  // namespace

std::shared_ptr<const Source> Library::open(Dataset dataset, const Opening& how) {
  spec::validate(dataset);
  const auto pipeline = [&](const auto& images) {
    return image::Pipeline(images.transform, {.apply_exif_orientation = images.apply_exif_orientation,
                                              .max_pixels = limits_.image_pixels,
                                              .whole = how.whole});
  };
  const auto open_all = [&](std::vector<Dataset>& datasets) {
    std::vector<std::shared_ptr<const Source>> parts;
    parts.reserve(datasets.size());
    // As it goes, since a short list can name a large dataset many times.
    for (std::int64_t samples = 0; auto& part : datasets)
      limits_.check_samples(samples += parts.emplace_back(open(std::move(part), how))->size());
    return parts;
  };
  auto source = std::visit(
      spec::Overloaded{[&](ImageFolder& folder) { return image_files(scan(folder.root), pipeline(folder)); },
                       [&](Images& images) {
                         FileIndex index{{.paths = std::move(images.paths), .labels = std::move(images.labels)}};
                         return image_files(std::make_shared<FileIndex>(std::move(index)), pipeline(images));
                       },
                       [&](Shards& shards) { return shard_images(index_of(shards), pipeline(shards)); },
                       [&](RawImages& images) { return raw_images(std::move(images)); },
                       [&](Arrays& arrays) { return array_rows(arrays, chunks_, how.keep); },
                       [&](Patches& patches) { return array_patches(std::move(patches), chunks_, how.keep); },
                       [&](Indices& indices) { return bare_indices(std::move(indices)); },
                       [&](Concat& concat) { return composite(open_all(concat.datasets), {}); },
                       [&](Subset& subset) { return composite(open_all(subset.datasets), std::move(subset.indices)); },
                       [&](Named& named) { return open(look_up(how.named, named.name), how); }},
      dataset);
  limits_.check_samples(source->size());
  return source;
}

std::shared_ptr<const FileIndex> Library::scan(const std::string& root) {
  return kept_index(folders_, cache_, root, [&] { return scan_folder(root); });
}

std::shared_ptr<const ShardIndex> Library::index_of(const Shards& shards) {
  const auto key = fmt::format("shards {}", fmt::join(shards.pattern, std::string_view("\0", 1)));
  return kept_index(shards_, cache_, key, [&] { return index_shards(shards.pattern); });
}

}  // namespace ringfeed::sources
