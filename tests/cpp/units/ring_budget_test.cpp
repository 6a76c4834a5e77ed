#include "engine/ring_budget.hpp"

#include "../support/checks.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::test {
namespace {

constexpr std::size_t slot_bytes = 16384;

TEST(RingBudget, RingsGetShallowerThenAreRefusedAndGiveTheirBytesBack) {
  const auto deep = wire::Ring::bytes_for(8, slot_bytes);
  const auto shallow = wire::Ring::bytes_for(3, slot_bytes);
  engine::RingBudget budget({.bytes = deep + shallow + 100, .slots = 8, .lock = false});
  auto first = budget.grant(slot_bytes, 1, 1);
  const auto second = budget.grant(slot_bytes, 1, 1);
  EXPECT_EQ(first->ring.slots(), 8);
  EXPECT_EQ(second->ring.slots(), 3);
  EXPECT_NE(first->id, second->id);

  const auto needed = std::to_string(wire::Ring::bytes_for(2, slot_bytes));
  EXPECT_TRUE(fails_with<DaemonError>(needed + " bytes, and 100 ", [&] { budget.grant(slot_bytes, 1, 1); }));
  EXPECT_EQ(budget.bytes(), deep + shallow);
  first.reset();
  EXPECT_EQ(budget.bytes(), shallow);
}

TEST(RingBudget, TheFirstRingLeavesRoomForTheRanksAfterIt) {
  engine::RingBudget budget({.bytes = 8 * wire::Ring::bytes_for(3, slot_bytes), .lock = false});
  std::vector<std::shared_ptr<const engine::RingGrant>> rings(8);
  for (auto& ring : rings) ring = budget.grant(slot_bytes, 1, 1);
  EXPECT_GT(rings.front()->ring.slots(), 2);
  EXPECT_LE(budget.bytes(), budget.budget());
}

TEST(RingBudget, ASizeThatWouldWrapAroundIsRefused) {
  engine::RingBudget budget({.bytes = 1 << 20, .slots = 16, .lock = false});
  EXPECT_THROW(budget.grant(std::size_t{1} << 60, 1, 1), DaemonError);
}

}  // namespace
}  // namespace ringfeed::test
