#include "sources/image_source.hpp"

#include <cstring>

namespace ringfeed::sources {
namespace {

SampleType sample_type(std::span<const image::Output> outputs) {
  SampleType type;
  type.reserve(outputs.size() + 1);
  for (const auto& one : outputs)
    type.push_back({one.dtype, {one.channels, one.extent.height, one.extent.width}, one.channels_last});
  type.push_back({DType::int64, {}});
  return type;
}

}  // namespace

SampleType ImageSource::type_of(std::int64_t index, spec::Random random, cache::Want want) const {
  if (const auto& fixed = pipeline_.fixed_outputs()) return sample_type(*fixed);
  return sample_type(plan_of(index, random, want).outputs());
}

void ImageSource::read(Requests requests, Reading& reading) const {
  for (const auto& request : requests) reading.attempt(request.sample, [&] { read_one(request, reading); });
}

Fields ImageSource::place(const image::Plan& plan, Request request, Reading& reading) const {
  auto fields = reading.place(request.sample, sample_type(plan.outputs()));
  std::memcpy(fields.back().data(), &labels()[static_cast<std::size_t>(request.index)], sizeof(std::int64_t));
  fields.pop_back();
  return fields;
}

}  // namespace ringfeed::sources
