#include "jobs/registry.hpp"

#include <ranges>

namespace ringfeed::jobs {

Registry::Found Registry::find(const Key& key, int world_size, const Clues& clues) {
  std::erase_if(groups_, [](const auto& item) { return item.second.group.expired(); });
  const auto [first, last] = groups_.equal_range(key);
  Found found{.number = clues.number};
  for (const auto& [known, founder] : std::ranges::subrange(first, last) | std::views::values) {
    const auto group = known.lock();
    if (founder.number == clues.number) return {group, founder.number};
    const bool is_another_loader = founder.number == clues.after || founder.after == clues.number;
    if (!found.group && !clues.has_met && group->is_forming() && !is_another_loader) found = {group, founder.number};
  }
  if (!found.group) {
    found.group = std::make_shared<Group>(world_size);
    groups_.emplace(key, Entry{found.group, clues});
  }
  return found;
}

}  // namespace ringfeed::jobs
