#include <algorithm>
#include <vector>

#include "image/arithmetic.hpp"
#include "image/effects.hpp"
#include "image/kernels.hpp"

namespace ringfeed::image {
namespace {

/// From the middle outwards, without the far ones that together come to less than a fiftieth of a level.
std::vector<float> gaussian_weights(int kernel_size, double sigma) {
  std::vector<double> heights(kernel_size / 2 + 1);
  double total = -1;
  for (int k = 0; k < std::ssize(heights); ++k) total += 2 * (heights[k] = bell(k / sigma));
  for (double dropped = 0; (dropped += 2 * heights.back()) < total / (50 * 255);) heights.pop_back();
  std::vector<float> weights(heights.size());
  std::ranges::transform(heights, weights.begin(), [&](double height) { return static_cast<float>(height / total); });
  return weights;
}

int mirrored(int position, int length) {
  return position < 0 ? -position : std::min(position, 2 * (length - 1) - position);
}

}  // namespace

// torchvision blurs a PIL image as a tensor, too.
void apply(const Blur& effect, Backend /*backend*/, Canvas& canvas) {
  const auto down = gaussian_weights(effect.kernel.height, effect.sigma);
  const auto across = gaussian_weights(effect.kernel.width, effect.sigma);
  const int rows_reach = static_cast<int>(down.size()) - 1;
  const int columns_reach = static_cast<int>(across.size()) - 1;
  if (rows_reach + columns_reach == 0) return;

  const Planes source = canvas.renew(canvas.channels(), canvas.extent());
  const auto [height, width] = source.extent;
  float* const line = canvas.workspace().rows.array<float>(width + 2 * columns_reach) + columns_reach;
  std::vector<const std::uint8_t*> rows(height + 2 * rows_reach);
  for (std::size_t c = 0; c < source.channels; ++c) {
    for (int y = -rows_reach; y < height + rows_reach; ++y) rows[y + rows_reach] = source.row(mirrored(y, height))[c];
    for (int y = 0; y < height; ++y) {
      kernels().blur_down(&rows[y + rows_reach], down.data(), rows_reach, width, line);
      for (int k = 1; k <= columns_reach; ++k) {
        line[-k] = line[k];
        line[width - 1 + k] = line[width - 1 - k];
      }
      kernels().blur_across(line, across.data(), columns_reach, width, canvas.at(c, y));
    }
  }
}

}  // namespace ringfeed::image
