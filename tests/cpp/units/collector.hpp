#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sources/source.hpp"

namespace ringfeed::test {

/// Stands in for a batch, and keeps each sample's fields in one string. It throws the first failure.
class Collector : public sources::Reading {
 public:
  static std::vector<std::string> read(const sources::Source& source, const std::vector<std::int64_t>& indices) {
    return Collector().collect(source, indices);
  }

  std::vector<std::string> collect(const sources::Source& source, const std::vector<std::int64_t>& indices) {
    std::vector<sources::Request> requests;
    requests.reserve(indices.size());
    for (const auto index : indices) requests.push_back({index, requests.size()});
    indices_ = indices;
    samples_.assign(indices.size(), {});
    errors_.clear();
    source.read(requests, *this);
    if (!errors_.empty()) std::rethrow_exception(errors_.begin()->second);
    return samples_;
  }

  spec::Random random(std::size_t sample) const override { return {seed, 0, spec::Purpose::augmentation, sample}; }

  cache::Want want(std::size_t sample) const override { return {interest, indices_[sample]}; }
  std::shared_ptr<const void> take_fetched(std::size_t) override { return nullptr; }
  sources::Fields columns(const sources::SampleType&) override { return {}; }

  sources::Fields place(std::size_t sample, const sources::SampleType& type) override {
    std::size_t bytes = 0;
    for (const auto& field : type) bytes += field.bytes();
    samples_[sample].resize(bytes);
    sources::Fields fields;
    for (auto rest = std::as_writable_bytes(std::span(samples_[sample])); const auto& field : type) {
      fields.push_back(rest.first(field.bytes()));
      rest = rest.subspan(field.bytes());
    }
    return fields;
  }

  void vouch(std::size_t, const sources::FileStamp&) override {}
  void fail(std::size_t sample, std::exception_ptr error) override { errors_[sample] = error; }

  std::uint64_t seed = 0;
  cache::Interest* interest = nullptr;

 private:
  std::vector<std::int64_t> indices_;
  std::vector<std::string> samples_;
  std::map<std::size_t, std::exception_ptr> errors_;
};

}  // namespace ringfeed::test
