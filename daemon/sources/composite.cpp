#include "sources/composite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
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

  std::span<const std::string> classes() const override {
    const auto first = parts_.front()->classes();
    const auto agrees = [&](const auto& part) { return std::ranges::equal(part->classes(), first); };
    return std::ranges::all_of(parts_, agrees) ? first : std::span<const std::string>();
  }

  std::string title() const override {
    return fmt::format("{}{}{}", chosen_ ? "part of " : "", parts_.front()->title(),
                       parts_.size() > 1 ? fmt::format(" and {} more", parts_.size() - 1) : "");
  }

  bool is_current() const override { return std::ranges::all_of(parts_, &Source::is_current); }

  bool has_data() const override { return std::ranges::any_of(parts_, &Source::has_data); }
  std::string name_of(std::int64_t index) const override { return ask(&Source::name_of, index); }
  SampleType type_of(std::int64_t index, spec::Random random, cache::Want want) const override {
    return ask(&Source::type_of, index, random, want);
  }
  Fetched fetch(std::int64_t index, cache::Want want) const override { return ask(&Source::fetch, index, want); }

  void claim(std::span<const std::int64_t> indices, Claims& claims) const override {
    for_each_part(
        indices, [](std::int64_t& index) -> std::int64_t& { return index; },
        [&](const Source& part, auto own) { part.claim(own, claims); });
  }

  void read(Requests requests, Reading& reading) const override {
    for_each_part(requests, &Request::index, [&](const Source& part, auto own) { part.read(own, reading); });
  }

  bool is_unchanged(std::int64_t index, const FileStamp& stamp) const override {
    return ask(&Source::is_unchanged, index, stamp);
  }

 private:
  std::int64_t overall(std::int64_t index) const {
    return chosen_ ? (*chosen_)[static_cast<std::size_t>(index)] : index;
  }

  std::size_t part_at(std::int64_t overall) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(starts_, overall) - starts_.begin()) - 1;
  }

  std::pair<const Source*, std::int64_t> find(std::int64_t index) const {
    const auto part = part_at(overall(index));
    return {parts_[part].get(), overall(index) - starts_[part]};
  }

  /// Calls `visit(part, its items)` for each part that has any, with their indices made the part's own.
  template <class Item, class IndexOf, class Visit>
  void for_each_part(std::span<const Item> given, IndexOf index_of, Visit visit) const {
    std::vector<Item> items(given.begin(), given.end());
    const auto index = [&](Item& item) -> std::int64_t& { return std::invoke(index_of, item); };
    for (auto& item : items) index(item) = overall(index(item));
    if (parts_.size() > 1) std::ranges::sort(items, {}, index);
    for (auto first = items.begin(), end = first; first != items.end(); first = end) {
      const auto part = part_at(index(*first));
      for (; end != items.end() && index(*end) < starts_[part + 1]; ++end) index(*end) -= starts_[part];
      visit(*parts_[part], std::span<const Item>(first, end));
    }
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
