#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "image/pipeline.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// A source whose sample is (image, label), with one image for each view.
class ImageSource : public Source {
 public:
  SampleType type_of(std::int64_t index, spec::Random random, cache::Want want) const final;
  void read(Requests requests, Reading& reading) const final;

 protected:
  explicit ImageSource(image::Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

  const image::Pipeline& pipeline() const { return pipeline_; }
  /// Finds the planned sample its place and writes its label. Returns the places of its images.
  Fields place(const image::Plan& plan, Request request, Reading& reading) const;

 private:
  virtual image::Plan plan_of(std::int64_t index, spec::Random random, cache::Want want) const = 0;
  virtual void read_one(Request request, Reading& reading) const = 0;

  image::Pipeline pipeline_;
};

}  // namespace ringfeed::sources
