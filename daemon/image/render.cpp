#include "image/render.hpp"

#include <cstring>
#include <ranges>

#include "image/kernels.hpp"

namespace ringfeed::image {
namespace {

void copy_pixels(Pixels source, const Pass& pass, Scratch& scratch, const RowSink& sink) {
  const std::size_t width = pass.columns.first.size();
  const int* const columns = pass.columns.first.data();
  auto* const out = scratch.array<std::uint8_t>(channel_count * width);
  for (int y = 0; const int row : pass.rows.first) {
    for (std::size_t x = 0; x < width; ++x) {
      const bool filled = row == Taps::fill_place || columns[x] == Taps::fill_place;
      const std::uint8_t* pixel = filled ? pass.fill.data() : source.at(row, columns[x]);
      for (std::size_t c = 0; c < channel_count; ++c) out[c * width + x] = pixel[c];
    }
    sink(y++, {out, out + width, out + 2 * width});
  }
}

void run_pass(const Pass& pass, Pixels source, Scratch& scratch, const RowSink& sink) {
  if (pass.rows.filters()) {
    resample(source, pass.rows, pass.columns, scratch, sink);
  } else {
    copy_pixels(source, pass, scratch, sink);
  }
}

int lowest(Slice slice) { return std::min(slice[0], slice[slice.count - 1]); }

/// Gives rows that lie in the input's order to `sink`, in the view's order.
class Flipper {
 public:
  Flipper(Window view, Scratch& scratch, const RowSink& sink)
      : view_(view), reversed_(scratch.array<std::uint8_t>(channel_count * view.columns.count)), sink_(sink) {}

  void operator()(int y, PlanarRow row) const {
    const std::size_t width = view_.columns.count;
    for (std::size_t c = 0; c < channel_count && view_.columns.step < 0; ++c) {
      kernels().reverse(row[c], width, reversed_ + c * width);
      row[c] = reversed_ + c * width;
    }
    sink_(view_.rows.step < 0 ? view_.rows.count - 1 - y : y, row);
  }

 private:
  Window view_;
  std::uint8_t* reversed_;
  const RowSink& sink_;
};

}  // namespace

// Works back from the result, as each stage tells what it needs of the one before.
Route::Route(const Geometry& geometry) : view_(geometry.view()) {
  Window wanted = view_;
  for (const Stage& stage : geometry.stages() | std::views::reverse) {
    Pass& pass = passes_.emplace_back();
    std::visit(
        [&](const auto& method) {
          pass.rows = make_taps(stage.rows, wanted.rows, method);
          pass.columns = make_taps(stage.columns, wanted.columns, method);
        },
        stage.method);
    if (const auto* padding = std::get_if<Padding>(&stage.method)) pass.fill = padding->fill;
    wanted = {pass.rows.needed, pass.columns.needed};
  }
}

Box Route::needed() const {
  const Window used = passes_.empty() ? view_ : Window{passes_.back().rows.needed, passes_.back().columns.needed};
  return {lowest(used.rows), lowest(used.columns), used.extent()};
}

void Route::run(Pixels source, Workspace& workspace, const RowSink& sink) const {
  if (passes_.empty()) {
    const Flipper flip(view_, workspace.output, sink);
    const std::size_t width = source.extent.width;
    auto* const out = workspace.rows.array<std::uint8_t>(channel_count * width);
    for (int y = 0; y < source.extent.height; ++y) {
      kernels().to_planes(source.at(y), width, out);
      flip(y, {out, out + width, out + 2 * width});
    }
    return;
  }
  for (const Pass& pass : std::span(passes_).subspan(1) | std::views::reverse) {
    const Pixels target =
        workspace.output.pixels(checked_extent(std::ssize(pass.rows.first), std::ssize(pass.columns.first)));
    run_pass(pass, source, workspace.rows, [target](int y, const PlanarRow& row) { target.set_row(y, row); });
    std::swap(workspace.input, workspace.output);
    source = target;
  }
  run_pass(passes_.front(), source, workspace.rows, sink);
}

void Route::run(const Planes& planes, Workspace& workspace, const RowSink& sink) const {
  const Box box = needed();
  if (!passes_.empty()) return run(open_planes(planes)->decode(box, workspace.input), workspace, sink);
  const Flipper flip(view_, workspace.output, sink);
  for (int y = 0; y < box.extent.height; ++y) {
    flip(y, planes.from(static_cast<std::size_t>(box.top + y) * planes.extent.width + box.left));
  }
}

Pixels decode(Decoder& decoder, Box box, bool transpose, Workspace& workspace) {
  if (!transpose) return decoder.decode(box, workspace.decoded);
  const Pixels stored = decoder.decode(transposed(box), workspace.input);
  const Pixels pixels = workspace.decoded.pixels(box.extent);
  for (int y = 0; y < box.extent.height; ++y) {
    for (int x = 0; x < box.extent.width; ++x) std::memcpy(pixels.at(y, x), stored.at(x, y), pixel_bytes);
  }
  return pixels;
}

}  // namespace ringfeed::image
