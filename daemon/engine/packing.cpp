#include "engine/packing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

#include "ringfeed/error.hpp"

namespace ringfeed::engine {
namespace {

class Stacked : public Packing {
 public:
  Stacked(sources::SampleType type, std::size_t samples) : type_(std::move(type)), samples_(samples) {
    if (type_.size() >= wire::max_fields) {
      throw ArgumentError(
          fmt::format("a sample has {} fields, and the limit is {}.", type_.size(), wire::max_fields - 1));
    }
    for (std::size_t field = 0; field < type_.size(); ++field)
      offsets_[field + 1] = offsets_[field] + aligned(type_[field].bytes() * samples);
  }

  sources::Fields place(std::size_t sample, const sources::SampleType&, std::span<std::byte> slot) override {
    sources::Fields fields(type_.size());
    for (std::size_t field = 0; field < type_.size(); ++field) {
      const auto bytes = type_[field].bytes();
      fields[field] = slot.subspan(offsets_[field] + sample * bytes, bytes);
    }
    return fields;
  }

  std::size_t bytes() const override { return offsets_[type_.size()]; }

  void describe(wire::SlotLabel& label, std::span<std::byte>) const override {
    for (std::size_t field = 0; field < type_.size(); ++field)
      add_field(label, type_[field], samples_, offsets_[field]);
  }

 private:
  const sources::SampleType type_;
  const std::size_t samples_;
  std::array<std::size_t, wire::max_fields> offsets_{};
};

class Ragged : public Packing {
 public:
  explicit Ragged(std::size_t samples) : rows_(samples) {}

  sources::Fields place(std::size_t sample, const sources::SampleType& type, std::span<std::byte> slot) override {
    std::size_t bytes = 0;
    for (const auto& field : type) bytes += aligned(field.bytes());
    auto offset = used_.fetch_add(bytes);
    const bool fits = offset + bytes <= slot.size();

    sources::Fields fields;
    rows_[sample].clear();
    for (const auto& field : type) {
      auto& row = rows_[sample].emplace_back(Row{static_cast<std::int64_t>(sample), static_cast<std::int64_t>(offset),
                                                 static_cast<std::int64_t>(field.dtype), field.channels_last ? 1 : 0,
                                                 std::ssize(field.shape)});
      std::ranges::copy(field.shape, row.end() - wire::max_axes);
      if (fits) fields.push_back(slot.subspan(offset, field.bytes()));
      offset += aligned(field.bytes());
    }
    if (!fits) throw NoRoom();
    return fields;
  }

  std::size_t bytes() const override { return used_ + aligned(row_count() * sizeof(Row)); }

  void describe(wire::SlotLabel& label, std::span<std::byte> slot) const override {
    label.ragged = true;
    add_field(label, {DType::uint8}, used_, 0);
    add_field(label, {DType::int64, {std::tuple_size_v<Row>}}, row_count(), used_);
    auto* table = slot.data() + used_;
    for (const auto& rows : rows_) table = std::ranges::copy(std::as_bytes(std::span(rows)), table).out;
  }

 private:
  using Row = std::array<std::int64_t, 5 + wire::max_axes>;

  std::size_t row_count() const {
    std::size_t count = 0;
    for (const auto& rows : rows_) count += rows.size();
    return count;
  }

  std::atomic<std::size_t> used_ = 0;
  std::vector<std::vector<Row>> rows_;  // By sample.
};

}  // namespace

std::unique_ptr<Packing> stacked(sources::SampleType type, std::size_t samples) {
  return std::make_unique<Stacked>(std::move(type), samples);
}

std::unique_ptr<Packing> ragged(std::size_t samples) { return std::make_unique<Ragged>(samples); }

void add_field(wire::SlotLabel& label, const sources::FieldType& type, std::size_t count, std::size_t offset) {
  auto& field = label.fields.at(label.field_count++);
  field = {type.dtype, type.channels_last, 1, {static_cast<std::int64_t>(count)}, offset};
  for (const auto extent : type.shape) field.shape.at(field.axes++) = extent;
}

}  // namespace ringfeed::engine
