#pragma once

#include <fmt/core.h>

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

  FileStamp read(std::int64_t index, spec::Random random, const SampleType& type,
                 std::span<const std::span<std::byte>> out) const final {
    const Stored stored = load(index);
    const auto* file = std::get_if<FileContent>(&stored);
    const auto* planes = std::get_if<image::Planes>(&stored);
    const auto decoder = file != nullptr ? pipeline_.open(file->bytes()) : nullptr;
    const auto plan = decoder ? pipeline_.plan(*decoder, random) : pipeline_.plan(*planes, random);
    check_type(plan.outputs(), type);
    const auto images = out.first(out.size() - 1);
    decoder ? plan.render(*decoder, images) : plan.render(*planes, images);
    std::memcpy(out.back().data(), &labels()[static_cast<std::size_t>(index)], sizeof(std::int64_t));
    return file != nullptr ? file->stamp() : FileStamp();
  }

 protected:
  using Stored = std::variant<FileContent, image::Planes>;

  explicit ImageSource(image::Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

 private:
  virtual Stored load(std::int64_t index) const = 0;

  static SampleType sample_type(std::span<const image::Output> outputs) {
    SampleType type;
    for (const auto& one : outputs) type.push_back({one.dtype, {one.channels, one.extent.height, one.extent.width}});
    type.push_back({DType::int64, {}});
    return type;
  }

  static void check_type(std::span<const image::Output> outputs, const SampleType& type) {
    constexpr auto other_type = "it is not of the batch's type";
    if (type.size() != outputs.size() + 1 || type.back() != FieldType{DType::int64, {}}) throw DataError(other_type);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto& own = outputs[i];
      const auto& shape = type[i].shape;
      if (type[i].dtype != own.dtype || shape.size() != 3 || shape[0] != own.channels) throw DataError(other_type);
      if (shape[1] == own.extent.height && shape[2] == own.extent.width) continue;
      throw DataError(
          fmt::format("the image comes out as {} x {} pixels where its batch has {} x {}. Add a crop, or a "
                      "resize to both height and width",
                      own.extent.height, own.extent.width, shape[1], shape[2]));
    }
  }

  image::Pipeline pipeline_;
};

}  // namespace ringfeed::sources
