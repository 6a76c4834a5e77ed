#include "image/draw.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "image/arithmetic.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::image {
namespace {

// A step with nothing to choose but whether it happens says only what it then does.
void happen(const random_horizontal_flip& /*step*/, Draft& draft) { draft.geometry().flip_horizontally(); }
void happen(const random_vertical_flip& /*step*/, Draft& draft) { draft.geometry().flip_vertically(); }
void happen(const random_grayscale& /*step*/, Draft& draft) { draft.add(Greyscale{draft.channels}); }
void happen(const random_invert& /*step*/, Draft& draft) { draft.add(Solarize{0}); }
void happen(const random_posterize& step, Draft& draft) { draft.add(Posterize{step.bits}); }
void happen(const random_solarize& step, Draft& draft) { draft.add(Solarize{step.threshold}); }
void happen(const random_autocontrast& /*step*/, Draft& draft) { draft.add(Autocontrast{}); }
void happen(const random_equalize& /*step*/, Draft& draft) { draft.add(Equalize{}); }
void happen(const random_adjust_sharpness& step, Draft& draft) {
  draft.add(Enhance{Enhance::sharpness, step.sharpness_factor});
}

class Drawer {
 public:
  Drawer(spec::Random& random, Draft& draft) : random_(random), draft_(draft) {}

  template <class Step>
  void operator()(const Step& step) {
    if constexpr (requires { happen(step, draft_); }) {
      if (random_.uniform() < step.p) happen(step, draft_);
    } else {
      draw(step, random_, draft_);
    }
  }

  void operator()(const grayscale& step) {
    draft_.channels = step.num_output_channels;
    draft_.add(Greyscale{draft_.channels});
  }

  void operator()(const color_jitter& step) {
    std::array<int, 4> order{0, 1, 2, 3};
    random_.shuffle(order);
    for (const int which : order) {
      const bool is_hue = which == 3;
      const auto& range = *std::array{&step.brightness, &step.contrast, &step.saturation, &step.hue}[which];
      if (range.empty()) continue;
      const double neutral = is_hue ? 0 : 1;
      const double low = range.size() == 2 ? range[0] : is_hue ? -range[0] : std::max(1 - range[0], 0.0);
      const double high = range.size() == 2 ? range[1] : neutral + range[0];
      if (low == neutral && high == neutral) continue;
      const double amount = static_cast<float>(uniform(low, high, random_));
      draft_.add(is_hue ? Effect(ShiftHue{amount}) : Enhance{static_cast<Enhance::Quality>(which), amount});
    }
  }

  void operator()(const gaussian_blur& step) {
    const Extent kernel{step.kernel_size.back(), step.kernel_size.front()};
    const Extent image = draft_.extent();
    if (kernel.height / 2 >= image.height || kernel.width / 2 >= image.width) {
      throw DataError(fmt::format("gaussian_blur: an image of {} x {} pixels is too small for a kernel of {} x {}",
                                  image.height, image.width, kernel.height, kernel.width));
    }
    draft_.add(Blur{kernel, uniform(step.sigma.front(), step.sigma.back(), random_)});
  }

  void operator()(const pil_to_tensor& /*step*/) { draft_.backend = Backend::tensor; }
  void operator()(const normalize& /*step*/) { ++draft_.conversions; }

  void operator()(const to_tensor& /*step*/) {
    draft_.backend = Backend::tensor;
    (*this)(to_dtype{DType::float32, true});
  }

  void operator()(const to_dtype& step) {
    ++draft_.conversions;
    const bool to_bytes = step.dtype == DType::uint8;
    if (draft_.on_bytes || to_bytes) draft_.levels_per_unit = step.scale && !to_bytes ? 255 : 1;
    draft_.on_bytes = to_bytes;
  }

  void operator()(const channels_last& /*step*/) {}
  void operator()(const views& /*step*/) {}
  void operator()(const compose& step) { draw(step.transforms, random_, draft_); }

  void operator()(const random_apply& step) {
    if (random_.uniform() < step.p) draw(step.transforms, random_, draft_);
  }

  void operator()(const random_choice& step) {
    if (step.p.empty()) return std::visit(*this, step.transforms[random_.below(step.transforms.size())]);
    const double point = random_.uniform() * std::accumulate(step.p.begin(), step.p.end(), 0.0);
    std::size_t chosen = 0;
    for (double passed = step.p[0]; passed <= point && chosen + 1 < step.p.size();) passed += step.p[++chosen];
    std::visit(*this, step.transforms[chosen]);
  }

 private:
  spec::Random& random_;
  Draft& draft_;
};

}  // namespace

void draw(std::span<const Transform> steps, spec::Random& random, Draft& draft) {
  Drawer drawer(random, draft);
  for (const Transform& step : steps) std::visit(drawer, step);
}

}  // namespace ringfeed::image
