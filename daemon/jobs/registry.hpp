#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "jobs/group.hpp"

namespace ringfeed::jobs {

/// Finds the group that a rank belongs to. A rank waits at a loader's first meeting before it uses another loader,
/// so the group that has not met yet is the right one even among loaders without names. From then on the ranks know
/// their group by its number, which outlives the daemon. For one thread only.
class Registry {
 public:
  /// The user, the job and the loader's name.
  using Key = std::tuple<std::uint32_t, std::string, std::string>;

  /// What a rank knows of its group.
  struct Clues {
    std::uint64_t number = 0;  ///< A group that is made for the rank gets it.
    /// The number of the rank's previous group under this key. Ranks that have missed that one's first meeting may be
    /// forming it anew.
    std::uint64_t after = 0;
    bool has_met = false;
  };
  struct Found {
    std::shared_ptr<Group> group;
    std::uint64_t number = 0;
  };

  Found find(const Key& key, int world_size, const Clues& clues);

 private:
  struct Entry {
    std::weak_ptr<Group> group;
    Clues founder;
  };

  std::multimap<Key, Entry> groups_;
};

}  // namespace ringfeed::jobs
