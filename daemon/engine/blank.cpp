#include "engine/blank.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "wire/memory.hpp"

namespace ringfeed::engine {

class Blank::Fill : public Task {
 public:
  explicit Fill(std::size_t bytes) : bytes(bytes), left(items()) {}

  std::size_t items() const final { return (bytes + item_bytes - 1) / item_bytes; }
  Urgency urgency() const override { return taken ? Urgency::cancelled : Urgency::speculative; }

  void run(std::size_t first, std::size_t count) noexcept override {
    static const std::vector<char> zeros(item_bytes);
    for (auto at = first * item_bytes; count-- > 0 && !taken; at += item_bytes) {
      // After a failure it is never ready, and clients make their own.
      if (::pwrite(memory.get(), zeros.data(), std::min(item_bytes, bytes - at), static_cast<off_t>(at)) > 0) --left;
      std::this_thread::yield();  // To the threads that are delivering the epoch's first batch.
    }
  }

  static constexpr std::size_t item_bytes = 128 << 10;
  const std::size_t bytes;
  wire::Fd memory = wire::create_memory("ringfeed-data");
  std::atomic<std::size_t> left;
  std::atomic<bool> taken = false;
};

Blank::Blank(Pool& pool, std::size_t bytes) : fill_(std::make_shared<Fill>(bytes)) {
  pool.submit(std::make_shared<Pool::Lane>(), fill_);
}

Blank::~Blank() { fill_->taken = true; }

wire::Fd Blank::take() const {
  return fill_->left == 0 && !fill_->taken.exchange(true) ? std::exchange(fill_->memory, {}) : wire::Fd();
}

bool Blank::is_taken() const { return fill_->taken; }

}  // namespace ringfeed::engine
