#pragma once

#include <Random123/philox.h>

#include <cstdint>
#include <utility>

namespace ringfeed::spec {

/// What random numbers are drawn for. Each purpose has numbers of its own.
enum class Purpose : std::uint64_t { order, augmentation, substitute, members, steps };

/// Counter-based random numbers (Philox): the same arguments give the same sequence on every CPU.
class Random {
 public:
  /// `a` and `b` choose among the purpose's sequences, such as by a sample's position and index.
  Random(std::uint64_t seed, std::uint64_t epoch, Purpose purpose, std::uint64_t a = 0, std::uint64_t b = 0)
      : key_{{seed, epoch}}, counter_{{0, static_cast<std::uint64_t>(purpose), a, b}} {}

  std::uint64_t bits() {
    if (used_ == block_.size()) {
      block_ = r123::Philox4x64()(counter_, key_);
      ++counter_[0];
      used_ = 0;
    }
    return block_[used_++];
  }

  /// Uniform in [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Uniform in [0, bound), with a bias of at most bound / 2^64.
  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(bits()) * bound) >> 64);
  }

  /// Unlike std::shuffle, the same with every standard library.
  void shuffle(auto&& items) {
    for (auto size = items.size(); size > 1; --size) std::swap(items[size - 1], items[below(size)]);
  }

 private:
  r123::Philox4x64::key_type key_;
  r123::Philox4x64::ctr_type counter_;
  r123::Philox4x64::ctr_type block_{};
  std::size_t used_ = block_.size();
};

}  // namespace ringfeed::spec
