#include "client/row_copier.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>
#include <tuple>

#include "spec/rules.hpp"

namespace ringfeed::client {
namespace {

constexpr std::size_t shared_from_bytes = 128 << 10;
constexpr std::size_t bytes_per_share = 64 << 10;

/// Copies rows `first` to `end`. A row's first lines are asked for early, and the CPU's prefetcher finds the rest.
void copy_rows(std::span<const RowCopy> arrays, std::span<const std::int64_t> rows, std::size_t first,
               std::size_t end) {
  for (const auto& [from, row_bytes, to] : arrays) {
    if (row_bytes == 0) continue;
    const auto ahead = std::clamp<std::size_t>(6144 / row_bytes, 2, 16);
    const std::size_t early_bytes = row_bytes > 1024 ? 512 : row_bytes;
    for (auto place = first; place < end + ahead; ++place) {
      for (std::size_t offset = 0; place < end && offset < early_bytes; offset += 64) {
        __builtin_prefetch(from.data() + rows[place] * row_bytes + offset, 0, 2);
      }
      if (place < first + ahead) continue;
      std::memcpy(to + (place - ahead) * row_bytes, from.data() + rows[place - ahead] * row_bytes, row_bytes);
    }
  }
}

/// Sleeping and waking take longer than the gaps that a quick loop leaves.
void await_change(const std::atomic<int>& value, int old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(40);
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() > deadline) value.wait(old);
  }
}

bool has_several_cpus() {
  cpu_set_t cpus;
  return ::sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1;
}

}  // namespace

class RowCopier::Team {
 public:
  ~Team() {
    unclaimed_ = stop;
    unclaimed_.notify_one();
  }

  bool is_inherited() const { return process_ != ::getpid(); }

  /// False if it has done nothing.
  bool share(std::span<const RowCopy> arrays, std::span<const std::int64_t> rows, std::size_t bytes) {
    if (!worthwhile_ || is_inherited()) return false;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return false;
    if (!helper_.joinable()) helper_ = std::jthread([this] { help(); });
    arrays_ = arrays;
    rows_ = rows;
    shares_ = std::min({bytes / bytes_per_share, rows.size(), std::size_t{64}});
    unfinished_ = static_cast<int>(shares_);
    unclaimed_ = static_cast<int>(shares_);
    unclaimed_.notify_one();
    work();
    while (const int left = unfinished_) await_change(unfinished_, left);
    return true;
  }

 private:
  static constexpr int stop = -1;

  void help() {
    for (; unclaimed_ != stop; await_change(unclaimed_, 0)) work();
  }

  void work() {
    for (int left = unclaimed_; left > 0; left = unclaimed_) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      const auto share = shares_ - static_cast<std::size_t>(left);
      copy_rows(arrays_, rows_, rows_.size() * share / shares_, rows_.size() * (share + 1) / shares_);
      if (--unfinished_ == 0) unfinished_.notify_one();
    }
  }

  const pid_t process_ = ::getpid();
  const bool worthwhile_ = has_several_cpus();
  std::mutex mutex_;

  // These stay as they are while any share is unfinished.
  std::span<const RowCopy> arrays_;
  std::span<const std::int64_t> rows_;
  std::size_t shares_ = 0;

  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::jthread helper_;
};

RowCopier::RowCopier() : team_(std::make_unique<Team>()) {}

RowCopier::~RowCopier() {
  // A forked child has no such thread to join.
  if (team_->is_inherited()) std::ignore = team_.release();
}

void RowCopier::copy(std::span<const RowCopy> arrays, std::span<const std::int64_t> rows) {
  std::size_t bytes = 0;
  for (const auto& array : arrays) {
    if (array.row_bytes == 0) continue;
    spec::check_indices("TensorDataset", rows, static_cast<std::int64_t>(array.from.size() / array.row_bytes));
    bytes += array.row_bytes * rows.size();
  }
  if (bytes < shared_from_bytes || !team_->share(arrays, rows, bytes)) copy_rows(arrays, rows, 0, rows.size());
}

}  // namespace ringfeed::client
