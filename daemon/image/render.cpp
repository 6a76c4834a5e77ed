#include "image/render.hpp"

#include <cstring>
#include <ranges>

namespace ringfeed::image {
namespace {

struct Workspace {
  Scratch input;
  Scratch output;
  Scratch rows;
};

struct Trim {
  void operator()(Workspace* workspace) const {
    for (Scratch* scratch : {&workspace->input, &workspace->output, &workspace->rows}) scratch->trim();
  }
};

std::unique_ptr<Workspace, Trim> borrow_workspace() {
  thread_local Workspace workspace;
  return std::unique_ptr<Workspace, Trim>(&workspace);
}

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

void run(const Pass& pass, Pixels source, Scratch& scratch, const RowSink& sink) {
  if (pass.rows.filters()) {
    resample(source, pass.rows, pass.columns, scratch, sink);
  } else {
    copy_pixels(source, pass, scratch, sink);
  }
}

Pixels decode_transposed(Decoder& decoder, Box box, Workspace& workspace) {
  const Pixels stored = decoder.decode({box.left, box.top, {box.extent.width, box.extent.height}}, workspace.output);
  const Pixels pixels = workspace.input.pixels(box.extent);
  for (int y = 0; y < box.extent.height; ++y) {
    for (int x = 0; x < box.extent.width; ++x) std::memcpy(pixels.at(y, x), stored.at(x, y), pixel_bytes);
  }
  return pixels;
}

}  // namespace

std::vector<Pass> plan_passes(const Geometry& geometry) {
  Window wanted = geometry.view();
  if (geometry.stages().empty()) {
    const Window all = Window::of(wanted.extent());
    return {{make_taps({wanted.rows}, all.rows, Padding{}), make_taps({wanted.columns}, all.columns, Padding{})}};
  }
  std::vector<Pass> passes;
  for (const Stage& stage : geometry.stages() | std::views::reverse) {
    Pass& pass = passes.emplace_back();
    std::visit(
        [&](const auto& method) {
          pass.rows = make_taps(stage.rows, wanted.rows, method);
          pass.columns = make_taps(stage.columns, wanted.columns, method);
        },
        stage.method);
    if (const auto* padding = std::get_if<Padding>(&stage.method)) pass.fill = padding->fill;
    wanted = {pass.rows.needed, pass.columns.needed};
  }
  return passes;
}

Box stored_box(std::span<const Pass> passes, bool transpose) {
  const Slice rows = transpose ? passes.back().columns.needed : passes.back().rows.needed;
  const Slice columns = transpose ? passes.back().rows.needed : passes.back().columns.needed;
  return {rows.first, columns.first, {rows.count, columns.count}};
}

void render(Decoder& decoder, bool transpose, std::span<const Pass> passes, const RowSink& sink) {
  const auto workspace = borrow_workspace();
  const Box box = stored_box(passes, false);
  Pixels source = transpose ? decode_transposed(decoder, box, *workspace) : decoder.decode(box, workspace->input);

  for (; passes.size() > 1; passes = passes.first(passes.size() - 1)) {
    const Pass& pass = passes.back();
    const Pixels target =
        workspace->output.pixels(checked_extent(std::ssize(pass.rows.first), std::ssize(pass.columns.first)));
    run(pass, source, workspace->rows, [target](int y, const PlanarRow& row) { target.set_row(y, row); });
    std::swap(workspace->input, workspace->output);
    source = target;
  }
  run(passes.back(), source, workspace->rows, sink);
}

}  // namespace ringfeed::image
