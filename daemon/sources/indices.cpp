#include "sources/indices.hpp"

#include <utility>

#include "spec/fingerprint.hpp"

namespace ringfeed::sources {
namespace {

class BareIndices : public Source {
 public:
  explicit BareIndices(Indices indices)
      : indices_(std::move(indices)),
        fingerprint_(spec::Fingerprint().add(std::to_string(indices_.size)).add(indices_.fingerprint).str()) {}

  std::int64_t size() const override { return indices_.size; }
  std::string fingerprint() const override { return fingerprint_; }
  std::span<const std::int64_t> labels() const override { return indices_.labels; }
  std::string title() const override { return "held by the trainer"; }
  bool is_current() const override { return true; }

  bool has_data() const override { return false; }
  std::string name_of(std::int64_t index) const override { return "row " + std::to_string(index); }
  SampleType type_of(std::int64_t, spec::Random, cache::Want) const override { return {}; }
  void read(Requests, Reading&) const override {}
  bool is_unchanged(std::int64_t, const FileStamp&) const override { return true; }

 private:
  Indices indices_;
  std::string fingerprint_;
};

}  // namespace

std::shared_ptr<const Source> bare_indices(Indices indices) {
  return std::make_shared<BareIndices>(std::move(indices));
}

}  // namespace ringfeed::sources
