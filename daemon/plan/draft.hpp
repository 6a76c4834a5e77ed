#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "plan/order.hpp"
#include "spec/random.hpp"

namespace ringfeed::plan {

/// An epoch's order and where it is cut, before it is dealt out.
struct Draft {
  enum class Cut {
    by_size,    ///< Into global batches of equal size.
    own_order,  ///< Likewise, but the order holds only this rank's part of `draws`.
    steps,      ///< At `ends`, into global batches that are each spread over the ranks.
    batches,    ///< At `ends`, into batches that are dealt out whole.
  };

  std::unique_ptr<Order> order;
  Cut cut = Cut::by_size;
  std::vector<std::int64_t> ends;
  std::int64_t draws = 0;
};

/// Collects a draft's indices.
class DraftWriter {
 public:
  void add(std::uint32_t index) { indices_.push_back(index); }
  void add(std::span<const std::uint32_t> indices) { indices_.append_range(indices); }
  void cut_here() { ends_.push_back(std::ssize(indices_)); }

  Draft finish(Draft::Cut cut) && {
    return {listed_order(std::make_shared<const std::vector<std::uint32_t>>(std::move(indices_))), cut,
            std::move(ends_)};
  }

 private:
  std::vector<std::uint32_t> indices_;
  std::vector<std::int64_t> ends_;
};

}  // namespace ringfeed::plan
