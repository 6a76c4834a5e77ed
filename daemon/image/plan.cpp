#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "image/choices.hpp"
#include "image/writer.hpp"

namespace ringfeed::image {
namespace {

/// What all the views need, in the upright image.
Box joint_box(const Choices& choices) {
  Box joint = choices.views.front().route.needed();
  for (const auto& view : choices.views) {
    const Box box = view.route.needed();
    const int bottom = std::max(joint.top + joint.extent.height, box.top + box.extent.height);
    const int right = std::max(joint.left + joint.extent.width, box.left + box.extent.width);
    joint.top = std::min(joint.top, box.top);
    joint.left = std::min(joint.left, box.left);
    joint.extent = {bottom - joint.top, right - joint.left};
  }
  return joint;
}

/// Runs a view's segments. The last one's rows go straight to the writer unless effects follow them.
template <class Source>
void render_segments(const Choices::View& view, const Source& source, std::size_t channels, Workspace& workspace,
                     const Writer& writer) {
  Canvas canvas(workspace);
  const auto segments = view.draft.segments();
  for (const Segment& segment : segments) {
    const Extent extent = segment.geometry.extent();
    const std::size_t width = extent.width;
    const bool first = &segment == &segments.front();
    const bool direct = segment.effects.empty();
    const Planes before = direct ? canvas.planes() : canvas.renew(first ? channels : canvas.channels(), extent);
    const RowSink sink =
        direct ? RowSink([&writer, width](int y, const PlanarRow& row) { writer.put(y * width, width, row); })
               : RowSink([&canvas, width](int y, const PlanarRow& row) {
                   for (std::size_t c = 0; c < canvas.channels(); ++c) {
                     std::memcpy(canvas.at(c, y), row[c], width);
                   }
                 });
    first ? view.route.run(source, workspace, sink) : Route(segment.geometry).run(before, workspace, sink);
    if (direct) return;
    for (const auto& [effect, backend] : segment.effects) {
      std::visit([&, backend = backend](const auto& one) { apply(one, backend, canvas); }, effect);
    }
  }
  writer.put(0, canvas.plane_size(), canvas.planes().from(0));
}

/// Calls `draw_on(view, writer)` for each view, and then erases.
template <class DrawOn>
void write_views(const Choices& choices, std::span<const std::span<std::byte>> out, DrawOn draw_on) {
  if (out.size() != choices.views.size()) throw std::logic_error("there is not one buffer for each view");
  for (std::size_t i = 0; i < out.size(); ++i) {
    const auto& view = choices.views[i];
    const Writer writer(*view.values, choices.outputs[i], out[i]);
    draw_on(view, writer);
    for (const Erasure& erasure : view.draft.erasures) writer.erase(erasure);
  }
}

}  // namespace

Box Plan::box() const { return choices_->transpose ? transposed(joint_box(*choices_)) : joint_box(*choices_); }

std::span<const Output> Plan::outputs() const { return choices_->outputs; }

void Plan::render(Decoder& decoder, std::span<const std::span<std::byte>> out) const {
  const auto workspace = Workspace::borrow();
  const Box joint = joint_box(*choices_);
  const Pixels pixels = decode(decoder, joint, choices_->transpose, *workspace);
  write_views(*choices_, out, [&](const Choices::View& view, const Writer& writer) {
    const Box own = view.route.needed();
    const Pixels source = pixels.crop({own.top - joint.top, own.left - joint.left, own.extent});
    render_segments(view, source, choices_->channels, *workspace, writer);
  });
}

void Plan::render(const Planes& planes, std::span<const std::span<std::byte>> out) const {
  write_views(*choices_, out, [&](const Choices::View& view, const Writer& writer) {
    // For a tiny image that only has its values converted, going row by row would be most of the work.
    if (view.draft.segments().front().effects.empty() && view.route.keeps(planes.extent)) {
      return writer.put(0, planes.plane_size(), planes.from(0));
    }
    render_segments(view, planes, choices_->channels, *Workspace::borrow(), writer);
  });
}

}  // namespace ringfeed::image
