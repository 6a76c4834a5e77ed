#pragma once

#include <vector>

#include "image/draft.hpp"
#include "image/pipeline.hpp"
#include "image/render.hpp"
#include "image/values.hpp"

namespace ringfeed::image {

/// What a Plan holds.
struct Choices {
  struct View {
    Draft draft;
    Route route;  ///< Of the first segment.
    const ValueTable* values;
  };

  int channels;  ///< Of the image.
  bool transpose;
  std::vector<View> views;
  std::vector<Output> outputs;
};

}  // namespace ringfeed::image
