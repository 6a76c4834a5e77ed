#include "sources/shard_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <map>
#include <string_view>
#include <thread>

#include "ringfeed/error.hpp"
#include "sources/shard_patterns.hpp"
#include "sources/whole_number.hpp"
#include "spec/fingerprint.hpp"

namespace ringfeed::sources {
namespace {

using namespace std::chrono_literals;

/// With a deadline, since a file server's clock may be ahead of this one.
void let_settle(const std::vector<std::string>& paths) {
  const auto deadline = std::chrono::steady_clock::now() + 2200ms;
  for (const auto& path : paths) {
    while (!FileStamp::of(path).settled && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(5ms);
    }
  }
}

/// Gathers members into samples by WebDataset's rule: neighbours whose paths agree up to the file name's first dot.
class Grouper {
 public:
  Grouper(const File& tar, Shard& shard) : tar_(tar), shard_(shard) {}

  void add(const TarMember& member) {
    const std::string_view name = member.name;
    const auto base = name.rfind('/') + 1;
    const auto dot = name.find('.', base);
    const auto top = name.substr(0, name.find('/'));
    const bool is_metadata = top.size() >= 4 && top.starts_with("__") && top.ends_with("__");
    if (dot == std::string_view::npos || dot == base || is_metadata) return;

    if (name.substr(0, dot) != key_) {
      end_sample();
      key_ = name.substr(0, dot);
    }
    std::string suffix;
    for (const unsigned char letter : name.substr(dot + 1)) suffix += static_cast<char>(std::tolower(letter));
    if (!members_.emplace(suffix, member).second) throw DataError(fmt::format("it holds {} twice in a row", name));
  }

  void finish() {
    end_sample();
    shard_.fingerprint = keys_.add(std::as_bytes(std::span(shard_.labels))).str();
  }

 private:
  void end_sample() {
    static constexpr std::array suffixes{"jpg", "jpeg", "png", "webp", "bmp"};
    const auto* image = std::ranges::find_if(suffixes, [&](const char* suffix) { return members_.contains(suffix); });
    const bool has_image = image != suffixes.end();
    if (has_image != members_.contains("cls")) {
      throw DataError(fmt::format(
          "the sample {} has no {} member. A sample's members must be neighbours, as `tar --sort=name` puts them", key_,
          has_image ? ".cls" : ".jpg, .jpeg, .png, .webp or .bmp"));
    }
    if (has_image) {
      shard_.images.push_back(members_.at(*image));
      shard_.labels.push_back(label_in(members_.at("cls")));
      keys_.add(key_);
    }
    members_.clear();
  }

  std::int64_t label_in(const TarMember& member) const {
    constexpr std::string_view spaces = " \t\r\n";
    auto text = read_text(tar_, member);
    text.erase(text.find_last_not_of(spaces) + 1).erase(0, text.find_first_not_of(spaces));
    if (const auto label = whole_number(text)) return *label;
    throw DataError(fmt::format("{} does not hold a whole number", member.name));
  }

  const File& tar_;
  Shard& shard_;
  spec::Fingerprint keys_;
  std::string key_;
  std::map<std::string, TarMember> members_;  // Of the sample at `key_`, by suffix.
};

}  // namespace

Shard read_shard(const std::string& path) try {
  const File tar(path);
  Shard shard{path, tar.stamp()};
  Grouper grouper(tar, shard);
  for_each_member(tar, [&](const TarMember& member) { grouper.add(member); });
  grouper.finish();
  tar.require_unchanged_since(shard.stamp);
  return shard;
} catch (const DataError& error) {
  throw DataError(fmt::format("Shards: cannot read {}: {}.", path, error.what()));
}

bool ShardIndex::is_current() const {
  return std::ranges::equal(expand_patterns(patterns), shards, [](const auto& path, const auto& shard) {
    return path == shard->path && shard->stamp.vouches_for(path);
  });
}

std::size_t ShardIndex::bytes() const {
  std::size_t total = sizeof(ShardIndex);
  for (const auto& shard : shards) {
    total += sizeof(Shard) + shard->path.capacity();
    for (const auto& image : shard->images) total += sizeof image + image.name.capacity() + sizeof(std::int64_t);
  }
  return total;
}

Shard index_shard(const std::string& path) {
  let_settle({path});
  return read_shard(path);
}

ShardIndex index_shards(const std::vector<std::string>& patterns) {
  const auto paths = expand_patterns(patterns);
  let_settle(paths);
  ShardIndex index{patterns};
  for (const auto& path : paths) index.shards.push_back(std::make_shared<const Shard>(read_shard(path)));
  if (std::ranges::all_of(index.shards, [](const auto& shard) { return shard->images.empty(); })) {
    throw DataError(fmt::format("Shards: {} holds no image with a .cls member beside it.", patterns.front()));
  }
  return index;
}

}  // namespace ringfeed::sources
