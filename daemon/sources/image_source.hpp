#pragma once

#include <cstring>
#include <utility>
#include <variant>

#include "image/pipeline.hpp"
#include "ringfeed/error.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// A source whose sample is (image, label), with one image for each view. A subclass says only where the images lie.
class ImageSource : public Source {
 public:
  SampleType type_of(std::int64_t index, spec::Random random) const final {
    if (const auto& fixed = pipeline_.fixed_outputs()) return sample_type(*fixed);
    const Stored stored = load(index);
    const auto* file = std::get_if<FileContent>(&stored);
    const auto plan = file != nullptr ? pipeline_.plan(*pipeline_.open(file->bytes()), random)
                                      : pipeline_.plan(std::get<image::Planes>(stored), random);
    return sample_type(plan.outputs());
  }

  void read(Requests requests, Reading& reading) const final {
    for (const auto& request : requests) reading.attempt(request.sample, [&] { read_one(request, reading); });
  }

 protected:
  using Stored = std::variant<FileContent, image::Planes>;

  explicit ImageSource(image::Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

 private:
  virtual Stored load(std::int64_t index) const = 0;

  static SampleType sample_type(std::span<const image::Output> outputs) {
    SampleType type;
    for (const auto& one : outputs)
      type.push_back({one.dtype, {one.channels, one.extent.height, one.extent.width}, one.channels_last});
    type.push_back({DType::int64, {}});
    return type;
  }

  void read_one(Request request, Reading& reading) const {
    const Stored stored = load(request.index);
    const auto random = reading.random(request.sample);
    const auto* file = std::get_if<FileContent>(&stored);
    const auto* planes = std::get_if<image::Planes>(&stored);
    const auto decoder = file != nullptr ? pipeline_.open(file->bytes()) : nullptr;
    const auto plan = decoder ? pipeline_.plan(*decoder, random) : pipeline_.plan(*planes, random);
    const auto out = reading.place(request.sample, sample_type(plan.outputs()));
    const auto images = std::span(out).first(out.size() - 1);
    decoder ? plan.render(*decoder, images) : plan.render(*planes, images);
    std::memcpy(out.back().data(), &labels()[static_cast<std::size_t>(request.index)], sizeof(std::int64_t));
    if (file != nullptr) reading.vouch(request.sample, file->stamp());
  }

  image::Pipeline pipeline_;
};

}  // namespace ringfeed::sources
