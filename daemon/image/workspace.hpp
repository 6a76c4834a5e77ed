#pragma once

#include <memory>

#include "image/pixels.hpp"

namespace ringfeed::image {

/// The memory in which one thread renders.
struct Workspace {
  Scratch decoded;  ///< Lasts through all views of a sample.
  Scratch input;
  Scratch output;
  Scratch rows;
  Scratch canvas;
  Scratch old_canvas;

  struct Trim {
    void operator()(Workspace* self) const {
      for (Scratch* one :
           {&self->decoded, &self->input, &self->output, &self->rows, &self->canvas, &self->old_canvas}) {
        one->trim();
      }
    }
  };

  /// This thread's own, for one sample.
  static std::unique_ptr<Workspace, Trim> borrow() {
    thread_local Workspace workspace;
    return std::unique_ptr<Workspace, Trim>(&workspace);
  }
};

}  // namespace ringfeed::image
