#include "engine/assembly.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "ringfeed/error.hpp"
#include "spec/rules.hpp"

namespace ringfeed::engine {
namespace {

/// Room for a failure's message, which may hold two paths.
constexpr std::size_t min_slot_bytes = 12288;
/// How many samples the size of a ragged batch is guessed from.
constexpr std::size_t measured_samples = 8;

/// Good samples that cannot be stacked. No substitute may hide that.
class TypeClash : public DataError {
 public:
  using DataError::DataError;
};

std::string describe(const sources::SampleType& type) {
  std::vector<std::string> fields;
  for (const auto& field : type) {
    fields.push_back(fmt::format("{} ({}-byte elements{})", field.shape, size_of(field.dtype),
                                 field.channels_last ? ", channels last" : ""));
  }
  return fmt::to_string(fmt::join(fields, " and "));
}

std::size_t with_indices(std::size_t bytes, std::size_t samples) {
  return std::max(bytes + samples * sizeof(std::int64_t), min_slot_bytes);
}

}  // namespace

/// Samples that one thread reads in one call.
class Assembly::Group final : public sources::Reading {
 public:
  Group(Assembly& batch, std::span<std::byte> slot) : batch_(batch), slot_(slot) {}

  /// Returns the samples that failed.
  auto read(std::size_t first, std::size_t count) && {
    std::vector<sources::Request> requests(count);
    for (std::size_t i = 0; i < count; ++i) requests[i] = {index(first + i), first + i};
    batch_.course_->source->read(requests, *this);
    return std::move(errors_);
  }

  spec::Random random(std::size_t sample) const override { return batch_.random(sample, index(sample)); }

  sources::Fields place(std::size_t sample, const sources::SampleType& type) override {
    if (batch_.course_->stack && type != batch_.type_) {
      const auto& source = *batch_.course_->source;
      throw TypeClash(fmt::format(
          "the samples of a batch must have one shape, but {} (index {}) gives {}, and {} (index {}) gives {}. "
          "Add a Resize or a crop to a fixed size.",
          source.name_of(batch_.typed_by_), batch_.typed_by_, describe(batch_.type_), source.name_of(index(sample)),
          index(sample), describe(type)));
    }
    return batch_.packing_->place(sample, type, slot_);
  }

  sources::Fields columns(const sources::SampleType& type) override {
    return batch_.course_->stack && type == batch_.type_ ? batch_.packing_->place(0, type, slot_) : sources::Fields();
  }

  cache::Want want(std::size_t sample) const override { return batch_.want(index(sample)); }
  std::shared_ptr<const void> take_fetched(std::size_t sample) override { return std::move(batch_.fetched_[sample]); }

  void vouch(std::size_t sample, const sources::FileStamp& stamp) override {
    if (!batch_.stamps_.empty()) batch_.stamps_[sample] = stamp;
  }

  void begin(std::size_t sample) override { witness_.begin(index(sample)); }
  void fail(std::size_t sample, std::exception_ptr error) override { errors_.emplace_back(sample, std::move(error)); }

 private:
  std::int64_t index(std::size_t sample) const { return batch_.draws_.indices[sample]; }

  Assembly& batch_;
  const std::span<std::byte> slot_;
  const Crashes::Witness witness_{batch_.course_->crashes.get()};
  std::vector<std::pair<std::size_t, std::exception_ptr>> errors_;
};

Assembly::Assembly(std::shared_ptr<const Course> course, std::int64_t step, bool checkable)
    : course_(std::move(course)), step_(step) {
  try {
    draw();
    const auto& source = *course_->source;
    const auto samples = draws_.indices.size();
    if (course_->stack) find_type();
    packing_ = course_->stack ? stacked(type_, samples) : ragged(samples);
    if (course_->stack ? type_.empty() : !source.has_data()) return;
    if (checkable) stamps_.resize(samples);
    source.claim(draws_.indices, claims_);
    fetched_.resize(samples);
    if (course_->interest) course_->interest->count_draws(std::ssize(draws_.indices));
    work_ = samples;
  } catch (const std::exception&) {
    record_failure(0);
  }
}

void Assembly::draw() {
  draws_ = course_->plan.batch(step_);
  if (const auto& only = course_->substitute) {
    const auto position = draws_.first_position + only->sample;
    draws_ = {position, {course_->plan.substitute(step_, position, only->attempt)}};
  }
}

sources::SampleType Assembly::type_of(std::size_t sample, std::int64_t index) const {
  const Crashes::Witness witness(course_->crashes.get());
  witness.begin(index);
  return course_->source->type_of(index, random(sample, index), want(index));
}

void Assembly::find_type() {
  if (!course_->source->has_data()) return;
  for (std::size_t sample = 0; sample < draws_.indices.size(); ++sample) {
    typed_by_ = draws_.indices[sample];
    for (int tried = 0;; ++tried) {
      try {
        type_ = type_of(sample, typed_by_);
        break;
      } catch (const DataError&) {
        typed_by_ = substitute(sample, typed_by_, std::current_exception(), tried);
      }
    }
    if (!type_.empty()) return;
    // A substitute that only the trainer has.
    if (std::exchange(draws_.indices[sample], typed_by_) != typed_by_) ++skipped_;
  }
}

spec::Random Assembly::random(std::size_t sample, std::int64_t index) const {
  const auto position = static_cast<std::uint64_t>(draws_.first_position) + sample;
  return {course_->seed, static_cast<std::uint64_t>(course_->epoch), spec::Purpose::augmentation,
          position | static_cast<std::uint64_t>(course_->augmentation_rank) << 44, static_cast<std::uint64_t>(index)};
}

/// What to try after `index` has failed with `error`. Throws if that is to be the batch's error.
std::int64_t Assembly::substitute(std::size_t sample, std::int64_t index, const std::exception_ptr& error,
                                  int tried) const {
  try {
    std::rethrow_exception(error);
  } catch (const TypeClash&) {
    throw;
  } catch (const DataError& cause) {
    const auto message =
        fmt::format("cannot load {} (index {}): {}", course_->source->name_of(index), index, cause.what());
    if (course_->on_error == OnError::raise) throw DataError(message);
    if (course_->substitute) tried += course_->substitute->attempt + 1;
    if (tried >= spec::max_substitutes)
      throw DataError(fmt::format("{} substitutes in a row were bad: {}", tried, message));
  }
  return course_->plan.substitute(step_, draws_.first_position + static_cast<std::int64_t>(sample), tried);
}

std::size_t Assembly::bytes() const { return with_indices(packing_ ? packing_->bytes() : 0, draws_.indices.size()); }

std::size_t Assembly::bytes_for(std::size_t samples) const {
  if (failure_) return with_indices(0, samples);
  return with_indices(course_->stack ? stacked(type_, samples)->bytes() : guess_bytes_per_sample() * samples, samples);
}

std::size_t Assembly::guess_bytes_per_sample() const {
  const auto count = std::min(work_, measured_samples);
  std::size_t total = 0;
  for (std::size_t sample = 0; sample < count; ++sample) {
    try {
      for (const auto& field : type_of(sample, draws_.indices[sample])) total += aligned(field.bytes()) + 128;
    } catch (const DataError&) {
      continue;  // Reading it reports that.
    }
  }
  return total / std::max<std::size_t>(count, 1);
}

void Assembly::fetch(std::size_t first, std::size_t count, std::size_t max_bytes) {
  const Crashes::Witness witness(course_->crashes.get());
  for (auto sample = first; sample < first + count; ++sample) {
    if (fetched_[sample]) continue;
    try {
      witness.begin(draws_.indices[sample]);
      auto [content, bytes] = course_->source->fetch(draws_.indices[sample], want(draws_.indices[sample]));
      if (fetched_bytes_.fetch_add(bytes) + bytes <= max_bytes) fetched_[sample] = std::move(content);
    } catch (const std::exception&) {
      continue;  // Reading it reports that.
    }
  }
}

void Assembly::fill(std::size_t first, std::size_t count, std::span<std::byte> slot) {
  try {
    for (const auto& [sample, error] : Group(*this, slot).read(first, count)) replace(sample, error, slot);
  } catch (const std::exception&) {
    record_failure(first);
  }
}

void Assembly::replace(std::size_t sample, std::exception_ptr error, std::span<std::byte> slot) {
  try {
    for (int tried = 0; error; ++tried) {
      draws_.indices[sample] = substitute(sample, draws_.indices[sample], error, tried);
      // The bad sample may have had its place, and its substitute may have no data here.
      if (!course_->stack) packing_->place(sample, {}, slot);
      const auto errors = Group(*this, slot).read(sample, 1);
      error = errors.empty() ? nullptr : errors.front().second;
    }
    ++skipped_;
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
  for (std::size_t sample = 0; sample < work_; ++sample) {
    if (!course_->source->is_unchanged(draws_.indices[sample], stamps_[sample])) return false;
  }
  return true;
}

wire::SlotLabel Assembly::finish(std::span<std::byte> slot) const {
  // No position has all its bits set, so these numbers are no sample's.
  spec::Random seeds(course_->seed, static_cast<std::uint64_t>(course_->epoch), spec::Purpose::augmentation,
                     ~std::uint64_t{0}, static_cast<std::uint64_t>(course_->augmentation_rank));
  wire::SlotLabel label{.step = step_,
                        .seed = seeds.bits() + static_cast<std::uint64_t>(draws_.first_position),
                        .content = wire::SlotContent::batch,
                        .skipped = skipped_};
  // Before any failure, since a sample that found no room may be the first bad one.
  if (bytes() > slot.size()) {
    label.content = wire::SlotContent::overflow;
  } else if (failure_) {
    label.content = wire::SlotContent::failure;
    label.failure_kind = failure_->kind;
    label.message_bytes =
        static_cast<std::uint32_t>(failure_->message.copy(reinterpret_cast<char*>(slot.data()), min_slot_bytes));
  } else {
    packing_->describe(label, slot);
    add_field(label, {DType::int64}, draws_.indices.size(), packing_->bytes());
    std::ranges::copy(std::as_bytes(std::span(draws_.indices)), &slot[packing_->bytes()]);
  }
  return label;
}

}  // namespace ringfeed::engine
