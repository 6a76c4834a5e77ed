#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "plan/draft.hpp"

namespace ringfeed::plan {

/// The samples that have one label.
struct Stratum {
  std::int64_t label = 0;
  std::vector<std::uint32_t> members;
};

/// In ascending order of their labels.
inline std::vector<Stratum> stratify(std::span<const std::int64_t> labels) {
  std::unordered_map<std::int64_t, std::vector<std::uint32_t>> members;
  for (std::size_t i = 0; i < labels.size(); ++i) members[labels[i]].push_back(static_cast<std::uint32_t>(i));
  std::vector<Stratum> strata;
  strata.reserve(members.size());
  for (auto& item : members) strata.push_back({item.first, std::move(item.second)});
  std::ranges::sort(strata, {}, &Stratum::label);
  return strata;
}

/// Goes round a stratum in one random order, so that a member repeats only after all others have come.
class Carousel {
 public:
  Carousel(const Stratum& stratum, spec::Random random, std::size_t start = 0) : members_(stratum.members), at_(start) {
    random.shuffle(members_);
  }

  std::uint32_t next() {
    if (at_ == members_.size()) at_ = 0;
    return members_[at_++];
  }

 private:
  std::vector<std::uint32_t> members_;
  std::size_t at_;
};

}  // namespace ringfeed::plan
