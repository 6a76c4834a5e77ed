#include "client/ring_reader.hpp"

#include <utility>

namespace ringfeed::client {
namespace {

constexpr std::uint32_t spare_slots = 2;

}  // namespace

RingReader::RingReader(const wire::Started& started)
    : id_(started.ring_id), lender_({started.ring, started.slots, started.slot_bytes}, spare_slots) {}

std::optional<std::uint32_t> RingReader::find(std::uint64_t run, std::int64_t step) const {
  std::optional<std::uint32_t> found;
  for (std::uint32_t slot = 0; slot < ring_.slots(); ++slot) {
    const auto& header = ring_.slot(slot);
    if (header.state != wire::SlotState::filled) continue;
    if (header.label.run < run)
      lender_.give_back(slot);
    else if (header.label.run == run && header.label.step == step)
      found = slot;
  }
  return found;
}

void RingReader::report(const Stats& more) const {
  const auto add = [](std::atomic<std::uint64_t>& counter, auto amount) {
    if (amount <= 0) return;
    counter.store(counter.load(std::memory_order::relaxed) + static_cast<std::uint64_t>(amount),
                  std::memory_order::relaxed);
  };
  auto& tally = ring_.header().tally;
  add(tally.batches, more.batches);
  add(tally.samples, more.samples);
  add(tally.skipped, more.skipped);
  add(tally.wait_ns, more.wait_seconds * 1e9);
  add(tally.sync_ns, more.sync_seconds * 1e9);
}

Batch RingReader::take(std::uint32_t slot, Stats& stats, bool pin) {
  lender_.collect();
  auto lease = lender_.lease(slot);
  const auto& label = ring_.slot(slot).label;
  const auto* data = lease.data();
  if (label.content == wire::SlotContent::failure) {
    wire::raise({label.failure_kind, {reinterpret_cast<const char*>(data), label.message_bytes}});
  }

  Batch batch{.seed = label.seed};
  const auto& last = label.fields.at(label.field_count - 1);
  const auto* indices = reinterpret_cast<const std::int64_t*>(data + last.offset);
  batch.indices.assign(indices, indices + last.shape[0]);

  for (const auto& header : std::span(label.fields).first(label.field_count - 1)) {
    Field field{header.dtype, {header.shape.begin(), header.shape.begin() + header.axes}, {}, header.channels_last};
    const auto bytes = field.size() * size_of(field.dtype);
    const bool is_table = label.ragged && !batch.fields.empty();
    field.data = is_table ? lease.copy(header.offset, bytes) : lease.hand_out(header.offset, bytes, batch.size());
    field.needs_pinning = pin && !(lender_.is_pinned() && field.data.get() == data + header.offset);
    batch.fields.push_back(std::move(field));
  }
  stats.batches += 1;
  stats.samples += std::ssize(batch.indices);
  stats.skipped += label.skipped;
  stats.copied += lease.was_copied() ? 1 : 0;
  return batch;
}

}  // namespace ringfeed::client
