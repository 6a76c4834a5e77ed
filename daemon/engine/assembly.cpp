#include "engine/assembly.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "ringfeed/error.hpp"

namespace ringfeed::engine {
namespace {

constexpr int max_substitutes = 100;
/// Room for a failure's message, which may hold two paths.
constexpr std::size_t min_slot_bytes = 12288;

/// Good samples that cannot be stacked. No substitute may hide that.
class TypeClash : public DataError {
 public:
  using DataError::DataError;
};

std::string describe(const sources::SampleType& type) {
  std::vector<std::string> fields;
  for (const auto& field : type)
    fields.push_back(fmt::format("{} ({}-byte elements)", field.shape, size_of(field.dtype)));
  return fmt::to_string(fmt::join(fields, " and "));
}

}  // namespace

/// Calls `attempt(index, random)` until it throws no DataError, and returns that index.
template <class Attempt>
std::int64_t Assembly::try_with_substitutes(std::size_t sample, Attempt attempt) const {
  const auto position = draws_.first_position + static_cast<std::int64_t>(sample);
  const auto place = static_cast<std::uint64_t>(position) | static_cast<std::uint64_t>(course_->augmentation_rank)
                                                                << 44;
  auto index = draws_.indices[sample];
  for (int tried = 0;; ++tried) {
    try {
      attempt(index, spec::Random(course_->seed, static_cast<std::uint64_t>(course_->epoch),
                                  spec::Purpose::augmentation, place, static_cast<std::uint64_t>(index)));
      return index;
    } catch (const TypeClash&) {
      throw;
    } catch (const DataError& error) {
      const auto message =
          fmt::format("cannot load {} (index {}): {}", course_->source->name_of(index), index, error.what());
      if (course_->on_error == OnError::raise) throw DataError(message);
      if (tried == max_substitutes)
        throw DataError(fmt::format("{} substitutes in a row were bad: {}", tried, message));
    }
    index = course_->plan.substitute(step_, position, tried);
  }
}

Assembly::Assembly(std::shared_ptr<const Course> course, std::int64_t step) : course_(std::move(course)), step_(step) {
  try {
    draws_ = course_->plan.batch(step);
    for (std::size_t sample = 0; sample < draws_.indices.size(); ++sample) {
      if (!course_->source->has_data(draws_.indices[sample])) continue;
      typed_by_ = try_with_substitutes(
          sample, [&](std::int64_t index, spec::Random random) { type_ = course_->source->type_of(index, random); });
      if (!type_.empty()) break;
      draws_.indices[sample] = typed_by_;  // A substitute that only the trainer has.
      ++skipped_;
    }
    stamps_.resize(work());
    for (const auto index : draws_.indices) course_->source->claim(index, &claims_);
  } catch (const std::exception&) {
    type_.clear();
    record_failure(0);
  }
}

std::size_t Assembly::offset_of(std::size_t field, std::size_t samples) const {
  std::size_t offset = 0;
  for (std::size_t i = 0; i < field; ++i) offset += (type_[i].bytes() * samples + 63) / 64 * 64;
  return offset;
}

std::size_t Assembly::bytes_for(std::size_t samples) const {
  return std::max(offset_of(type_.size(), samples) + samples * sizeof(std::int64_t), min_slot_bytes);
}

void Assembly::read(std::size_t sample, std::int64_t index, spec::Random random, std::span<std::byte> slot) {
  std::array<std::span<std::byte>, wire::max_fields> out;
  for (std::size_t field = 0; field < type_.size(); ++field) {
    const auto bytes = type_[field].bytes();
    out.at(field) = slot.subspan(offset_of(field, draws_.indices.size()) + sample * bytes, bytes);
  }
  const auto& source = *course_->source;
  try {
    stamps_[sample] = source.read(index, random, type_, std::span(out).first(type_.size()));
  } catch (const DataError&) {
    const auto own = source.type_of(index, random);
    if (own == type_) throw;
    throw TypeClash(fmt::format(
        "the samples of a batch must have one shape, but {} (index {}) gives {}, and {} (index {}) gives {}. "
        "Add a Resize or a crop to a fixed size.",
        source.name_of(typed_by_), typed_by_, describe(type_), source.name_of(index), index, describe(own)));
  }
}

void Assembly::fill(std::size_t sample, std::span<std::byte> slot) {
  try {
    int attempts = 0;
    draws_.indices[sample] = try_with_substitutes(sample, [&](std::int64_t index, spec::Random random) {
      ++attempts;
      read(sample, index, random, slot);
    });
    if (attempts > 1) ++skipped_;
  } catch (const std::exception&) {
    record_failure(sample);
  }
}

void Assembly::record_failure(std::size_t sample) {
  const std::scoped_lock lock(mutex_);
  if (failure_ && failed_sample_ < sample) return;
  failure_ = wire::current_failure();
  failed_sample_ = sample;
}

bool Assembly::is_current() const {
  if (failure_ || skipped_ > 0) return false;
  for (std::size_t sample = 0; sample < work(); ++sample) {
    if (!course_->source->is_unchanged(draws_.indices[sample], stamps_[sample])) return false;
  }
  return true;
}

wire::SlotLabel Assembly::finish(std::span<std::byte> slot) const {
  wire::SlotLabel label{.step = step_, .content = wire::SlotContent::batch, .skipped = skipped_};
  if (failure_) {
    label.content = wire::SlotContent::failure;
    label.failure_kind = failure_->kind;
    label.message_bytes =
        static_cast<std::uint32_t>(failure_->message.copy(reinterpret_cast<char*>(slot.data()), min_slot_bytes));
  } else if (bytes() > slot.size()) {
    label.content = wire::SlotContent::overflow;
  } else {
    const auto samples = draws_.indices.size();
    const auto add = [&](const sources::FieldType& type) {
      auto& field = label.fields.at(label.field_count);
      field = {type.dtype, 1, {static_cast<std::int64_t>(samples)}, offset_of(label.field_count++, samples)};
      for (const auto extent : type.shape) field.shape.at(field.axes++) = extent;
      return field.offset;
    };
    for (const auto& type : type_) add(type);
    std::memcpy(&slot[add({DType::int64, {}})], draws_.indices.data(), samples * sizeof(std::int64_t));
  }
  return label;
}

}  // namespace ringfeed::engine
