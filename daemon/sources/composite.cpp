#include "sources/composite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "spec/fingerprint.hpp"
#include "spec/rules.hpp"

namespace ringfeed::sources {
namespace {

class Composite : public Source {
 public:
  Composite(std::vector<std::shared_ptr<const Source>> parts, std::optional<std::vector<std::int64_t>> chosen)
      : parts_(std::move(parts)), chosen_(std::move(chosen)) {
    spec::Fingerprint digest;
    for (const auto& part : parts_) {
      starts_.push_back(starts_.back() + part->size());
      digest.add(part->fingerprint());
    }
    if (chosen_) {
      spec::check_indices("Subset", *chosen_, starts_.back());
      digest.add(std::as_bytes(std::span(*chosen_)));
    }
    fingerprint_ = digest.str();
    size_ = chosen_ ? std::ssize(*chosen_) : starts_.back();

    if (std::ranges::all_of(parts_, [](const auto& part) { return std::ssize(part->labels()) == part->size(); })) {
      labels_.reserve(static_cast<std::size_t>(size_));
      for (std::int64_t index = 0; index < size_; ++index) {
        const auto [part, inner] = find(index);
        labels_.push_back(part->labels()[static_cast<std::size_t>(inner)]);
      }
    }
  }

  std::int64_t size() const override { return size_; }
  std::string fingerprint() const override { return fingerprint_; }
  std::span<const std::int64_t> labels() const override { return labels_; }

  std::string title() const override {
    return fmt::format("{}{}{}", chosen_ ? "part of " : "", parts_.front()->title(),
                       parts_.size() > 1 ? fmt::format(" and {} more", parts_.size() - 1) : "");
  }

  bool is_current() const override { return std::ranges::all_of(parts_, &Source::is_current); }

  bool has_data(std::int64_t index) const override { return ask(&Source::has_data, index); }
  std::string name_of(std::int64_t index) const override { return ask(&Source::name_of, index); }
  void claim(std::int64_t index, Claims* claims) const override { ask(&Source::claim, index, claims); }
  SampleType type_of(std::int64_t index, spec::Random random) const override {
    return ask(&Source::type_of, index, random);
  }

  FileStamp read(std::int64_t index, spec::Random random, const SampleType& type,
                 std::span<const std::span<std::byte>> out) const override {
    return ask(&Source::read, index, random, type, out);
  }

  bool is_unchanged(std::int64_t index, const FileStamp& stamp) const override {
    return ask(&Source::is_unchanged, index, stamp);
  }

 private:
  std::pair<const Source*, std::int64_t> find(std::int64_t index) const {
    if (chosen_) index = (*chosen_)[static_cast<std::size_t>(index)];
    const auto part = static_cast<std::size_t>(std::ranges::upper_bound(starts_, index) - starts_.begin()) - 1;
    return {parts_[part].get(), index - starts_[part]};
  }

  /// Passes a call about one sample on to the part that has it.
  template <class Result, class... Parameters, class... Arguments>
  Result ask(Result (Source::*call)(std::int64_t, Parameters...) const, std::int64_t index,
             const Arguments&... arguments) const {
    const auto [part, inner] = find(index);
    return (part->*call)(inner, arguments...);
  }

  std::vector<std::shared_ptr<const Source>> parts_;
  std::optional<std::vector<std::int64_t>> chosen_;
  std::vector<std::int64_t> starts_{0};
  std::int64_t size_ = 0;
  std::string fingerprint_;
  std::vector<std::int64_t> labels_;
};

}  // namespace

std::shared_ptr<const Source> composite(std::vector<std::shared_ptr<const Source>> parts,
                                        std::optional<std::vector<std::int64_t>> chosen) {
  return std::make_shared<Composite>(std::move(parts), std::move(chosen));
}

}  // namespace ringfeed::sources
