#include "client/ring_reader.hpp"

#include <unistd.h>

#include <cstring>
#include <new>
#include <utility>

namespace ringfeed::client {
namespace {

/// Fields of up to this size per sample are copied, so that keeping labels holds no slot.
constexpr std::size_t small_field_bytes = 64;
/// The slots that are never leased, so that the daemon can always go on.
constexpr std::uint32_t reserved_slots = 2;

void give_back(const wire::Ring& ring, std::uint32_t slot) {
  ring.slot(slot).state = wire::SlotState::free;
  ring.header().freed.post();
}

/// A claim on one ring slot. The daemon refills the slot once the lease is gone.
/// Safe to drop on any thread, and after the loader is closed.
class Lease {
 public:
  Lease(wire::Ring ring, std::uint32_t slot, std::shared_ptr<std::atomic<std::uint32_t>> count)
      : ring_(std::move(ring)), slot_(slot), count_(std::move(count)) {
    ring_.slot(slot_).state = wire::SlotState::taken;
    ++*count_;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    // A forked child drops its copy while the parent still reads the slot.
    if (::getpid() != process_) return;
    give_back(ring_, slot_);
    --*count_;
  }

 private:
  const wire::Ring ring_;
  const std::uint32_t slot_;
  const std::shared_ptr<std::atomic<std::uint32_t>> count_;
  const pid_t process_ = ::getpid();
};

std::shared_ptr<std::byte> copy_of(const std::byte* data, std::size_t bytes) {
  static constexpr std::align_val_t alignment{64};
  std::shared_ptr<std::byte> copy(static_cast<std::byte*>(::operator new(bytes, alignment)),
                                  [](std::byte* memory) { ::operator delete(memory, alignment); });
  std::memcpy(copy.get(), data, bytes);
  return copy;
}

}  // namespace

RingReader::RingReader(const wire::Started& started)
    : id_(started.ring_id), ring_(started.ring, started.slots, started.slot_bytes) {}

std::optional<std::uint32_t> RingReader::find(std::uint64_t run, std::int64_t step) const {
  std::optional<std::uint32_t> found;
  for (std::uint32_t slot = 0; slot < ring_.slots(); ++slot) {
    const auto& header = ring_.slot(slot);
    if (header.state != wire::SlotState::filled) continue;
    if (header.label.run < run)
      give_back(ring_, slot);
    else if (header.label.run == run && header.label.step == step)
      found = slot;
  }
  return found;
}

Batch RingReader::take(std::uint32_t slot, Stats& stats) {
  const auto lease = std::make_shared<Lease>(ring_, slot, leases_);
  const auto& label = ring_.slot(slot).label;
  auto* data = ring_.data(slot).data();
  if (label.content == wire::SlotContent::failure) {
    wire::raise({label.failure_kind, {reinterpret_cast<const char*>(data), label.message_bytes}});
  }

  Batch batch{.seed = label.seed};
  const auto& last = label.fields.at(label.field_count - 1);
  const auto* indices = reinterpret_cast<const std::int64_t*>(data + last.offset);
  batch.indices.assign(indices, indices + last.shape[0]);

  const bool crowded = *leases_ + reserved_slots > ring_.slots();
  bool copied = false;
  for (const auto& header : std::span(label.fields).first(label.field_count - 1)) {
    Field field{header.dtype,
                {header.shape.begin(), header.shape.begin() + header.axes},
                {lease, data + header.offset},
                header.channels_last};
    const auto bytes = field.size() * size_of(field.dtype);
    const bool is_table = label.ragged && !batch.fields.empty();
    const bool small = is_table || bytes <= small_field_bytes * batch.size();
    if (small || crowded) field.data = copy_of(field.data.get(), bytes);
    copied |= crowded && !small;
    batch.fields.push_back(std::move(field));
  }
  stats.batches += 1;
  stats.samples += std::ssize(batch.indices);
  stats.skipped += label.skipped;
  stats.copied += copied ? 1 : 0;
  return batch;
}

}  // namespace ringfeed::client
