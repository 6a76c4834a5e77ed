#include "sources/library.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

}  // namespace

Library::Library(std::map<std::string, Dataset> named, std::int64_t max_pixels, cache::Cache& cache)
    : named_(std::move(named)), max_pixels_(max_pixels), cache_(cache) {}

std::shared_ptr<const Source> Library::open(Dataset dataset, bool keep) {
  spec::validate(dataset);
  const auto pipeline = [&](const auto& images) {
    return image::Pipeline(images.transform, {images.apply_exif_orientation, max_pixels_});
  };
  const auto open_all = [&](std::vector<Dataset>& datasets) {
    std::vector<std::shared_ptr<const Source>> parts;
    parts.reserve(datasets.size());
    for (auto& part : datasets) parts.push_back(open(std::move(part), keep));
    return parts;
  };
  return std::visit(
      spec::Overloaded{[&](ImageFolder& folder) { return image_files(scan(folder.root), pipeline(folder)); },
                       [&](Images& images) {
                         FileIndex index{{.paths = std::move(images.paths), .labels = std::move(images.labels)}};
                         return image_files(std::make_shared<FileIndex>(std::move(index)), pipeline(images));
                       },
                       [&](Shards& shards) { return shard_images(index_of(shards), pipeline(shards)); },
                       [&](RawImages& images) { return raw_images(std::move(images)); },
                       [&](Arrays& arrays) { return array_rows(arrays, chunks_, keep); },
                       [&](Patches& patches) { return array_patches(std::move(patches), chunks_, keep); },
                       [&](Indices& indices) { return bare_indices(std::move(indices)); },
                       [&](Concat& concat) { return composite(open_all(concat.datasets), {}); },
                       [&](Subset& subset) { return composite(open_all(subset.datasets), std::move(subset.indices)); },
                       [&](Named& named) {
                         if (const auto found = named_.find(named.name); found != named_.end())
                           return open(found->second, keep);
                         std::vector<std::string> names;
                         names.reserve(named_.size());
                         for (const auto& item : named_) names.push_back(item.first);
                         throw ArgumentError(
                             fmt::format("Named: the daemon's config has no dataset \"{}\". It has {}.", named.name,
                                         names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
                       }},
      dataset);
}

std::shared_ptr<const FileIndex> Library::scan(const std::string& root) {
  return kept_index(folders_, cache_, root, [&] { return scan_folder(root); });
}

std::shared_ptr<const ShardIndex> Library::index_of(const Shards& shards) {
  const auto key = fmt::format("shards {}", fmt::join(shards.pattern, std::string_view("\0", 1)));
  return kept_index(shards_, cache_, key, [&] { return index_shards(shards.pattern); });
}

}  // namespace ringfeed::sources
