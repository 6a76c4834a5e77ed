#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <string>

#include "sources/source.hpp"

namespace ringfeed::test {

/// Stands in for a batch of one sample, and keeps its fields in one string. It throws the sample's failure.
class Collector : public sources::Reading {
 public:
  static std::string read(const sources::Source& source, std::int64_t index) {
    Collector collector;
    source.read(std::array{sources::Request{index}}, collector);
    return collector.sample_;
  }

  spec::Random random(std::size_t) const override { return {0, 0, spec::Purpose::augmentation}; }
  cache::Want want(std::size_t) const override { return {}; }
  std::shared_ptr<const void> take_fetched(std::size_t) override { return nullptr; }
  sources::Fields columns(const sources::SampleType&) override { return {}; }

  sources::Fields place(std::size_t, const sources::SampleType& type) override {
    std::size_t bytes = 0;
    for (const auto& field : type) bytes += field.bytes();
    sample_.resize(bytes);
    sources::Fields fields;
    for (auto rest = std::as_writable_bytes(std::span(sample_)); const auto& field : type) {
      fields.push_back(rest.first(field.bytes()));
      rest = rest.subspan(field.bytes());
    }
    return fields;
  }

  void vouch(std::size_t, const sources::FileStamp&) override {}
  void fail(std::size_t, std::exception_ptr error) override { std::rethrow_exception(error); }

 private:
  std::string sample_;
};

}  // namespace ringfeed::test
