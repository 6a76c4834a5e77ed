#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "jobs/group.hpp"

namespace ringfeed::jobs {

/// Finds the group that a rank belongs to. A rank waits at a loader's first meeting before it uses another loader,
/// so the group that has not met yet is the right one even among loaders without names. For one thread only.
class Registry {
 public:
  /// The user, the job and the loader's name.
  using Key = std::tuple<std::uint32_t, std::string, std::string>;

  std::shared_ptr<Group> find(const Key& key, int world_size) {
    std::erase_if(groups_, [](const auto& item) { return item.second.expired(); });
    auto group = groups_[key].lock();
    if (!group || !group->is_forming()) groups_[key] = group = std::make_shared<Group>(world_size);
    return group;
  }

 private:
  std::map<Key, std::weak_ptr<Group>> groups_;
};

}  // namespace ringfeed::jobs
