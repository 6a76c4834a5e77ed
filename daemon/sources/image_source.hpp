#pragma once

#include <cstring>
#include <utility>
#include <variant>

#include "image/pipeline.hpp"
#include "ringfeed/error.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// A source whose sample is (image, label). A subclass says only where the images lie.
class ImageSource : public Source {
 public:
  SampleType type_of(std::int64_t index, spec::Random random) const final {
    const auto fixed = pipeline_.fixed_extent();
    const auto extent = fixed ? *fixed : pipeline_.measure(input_of(load(index)), random);
    return {{pipeline_.dtype(), {pipeline_.channels(), extent.height, extent.width}}, {DType::int64, {}}};
  }

  FileStamp read(std::int64_t index, spec::Random random, const SampleType& type,
                 std::span<const std::span<std::byte>> out) const final {
    if (type.size() != 2 || type[0].dtype != pipeline_.dtype() || type[0].shape.size() != 3 ||
        type[0].shape[0] != pipeline_.channels() || type[1] != FieldType{DType::int64, {}}) {
      throw DataError("it is not of the batch's type");
    }
    const Stored stored = load(index);
    pipeline_.run(input_of(stored), random, {static_cast<int>(type[0].shape[1]), static_cast<int>(type[0].shape[2])},
                  out[0]);
    std::memcpy(out[1].data(), &labels()[static_cast<std::size_t>(index)], sizeof(std::int64_t));
    const auto* file = std::get_if<FileContent>(&stored);
    return file != nullptr ? file->stamp() : FileStamp();
  }

 protected:
  using Stored = std::variant<FileContent, image::Planes>;

  explicit ImageSource(image::Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

 private:
  virtual Stored load(std::int64_t index) const = 0;

  static image::Input input_of(const Stored& stored) {
    if (const auto* file = std::get_if<FileContent>(&stored)) return file->bytes();
    return std::get<image::Planes>(stored);
  }

  image::Pipeline pipeline_;
};

}  // namespace ringfeed::sources
