#include "sources/shards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "ringfeed/error.hpp"
#include "sources/encoded_images.hpp"
#include "spec/fingerprint.hpp"

namespace ringfeed::sources {
namespace {

class ShardImages : public EncodedImages {
 public:
  ShardImages(std::shared_ptr<const ShardIndex> index, image::Pipeline pipeline)
      : EncodedImages(std::move(pipeline)), index_(std::move(index)), latest_(index_->shards.size()) {
    spec::Fingerprint digest;
    for (std::size_t number = 0; const auto& shard : index_->shards) {
      starts_.push_back(std::ssize(labels_));
      labels_.append_range(shard->labels);
      digest.add(shard->fingerprint);
      latest_[number++].shard = shard;
    }
    fingerprint_ = digest.str();
  }

  std::int64_t size() const override { return std::ssize(labels_); }
  std::string fingerprint() const override { return fingerprint_; }
  std::span<const std::int64_t> labels() const override { return labels_; }
  std::string title() const override { return index_->patterns.front(); }
  bool is_current() const override { return index_->is_current(); }

  std::string name_of(std::int64_t index) const override {
    const auto [number, sample] = find(index);
    const Shard& shard = *index_->shards[number];
    return fmt::format("{} in {}", shard.images[sample].name, shard.path);
  }

  bool is_unchanged(std::int64_t index, const FileStamp& stamp) const override {
    return stamp.vouches_for(index_->shards[find(index).first]->path);
  }

 private:
  /// The last index that was made of a shard.
  struct Latest {
    std::mutex mutex;
    std::shared_ptr<const Shard> shard;
    // Why the file with this stamp has no index. Otherwise every sample would read a damaged shard through.
    FileStamp failed;
    std::string failure;
  };

  /// The shard's number, and the sample's within it.
  std::pair<std::size_t, std::size_t> find(std::int64_t index) const {
    const auto start = std::ranges::upper_bound(starts_, index) - 1;
    return {start - starts_.begin(), index - *start};
  }

  std::shared_ptr<const Shard> index_for(std::size_t number, const File& tar) const {
    Latest& latest = latest_[number];
    const std::scoped_lock lock(latest.mutex);
    if (latest.shard->stamp == tar.stamp()) return latest.shard;
    if (latest.failed.settled && latest.failed == tar.stamp()) throw DataError(latest.failure);
    try {
      return latest.shard = std::make_shared<const Shard>(index_shard(latest.shard->path));
    } catch (const DataError& error) {
      latest.failed = tar.stamp();
      latest.failure = error.what();
      throw;
    }
  }

  Location locate(std::int64_t index) const override {
    const auto [number, sample] = find(index);
    const Shard& first = *index_->shards[number];
    const auto stamp = FileStamp::of(first.path);
    const std::scoped_lock lock(latest_[number].mutex);
    const Shard& shard = *latest_[number].shard;
    if (shard.stamp != stamp || shard.fingerprint != first.fingerprint) return {};
    return {stamp, shard.images[sample].offset};
  }

  FileContent load(std::int64_t index) const override {
    const auto [number, sample] = find(index);
    const Shard& first = *index_->shards[number];
    // Opened for each sample: there may be more shards than descriptors, and a path may come to name another file.
    const File tar(first.path);
    const auto shard = index_for(number, tar);
    if (shard->fingerprint != first.fingerprint) {
      throw DataError("the shard has been rewritten with other samples or labels. Make a new loader to read them");
    }
    const TarMember& image = shard->images[sample];
    FileContent content(tar, image.offset, image.size);
    tar.require_unchanged_since(shard->stamp);
    return content;
  }

  std::shared_ptr<const ShardIndex> index_;
  std::vector<std::int64_t> starts_;
  std::vector<std::int64_t> labels_;
  std::string fingerprint_;
  mutable std::vector<Latest> latest_;
};

}  // namespace

std::shared_ptr<const Source> shard_images(std::shared_ptr<const ShardIndex> index, image::Pipeline pipeline) {
  return std::make_shared<ShardImages>(std::move(index), std::move(pipeline));
}

}  // namespace ringfeed::sources
