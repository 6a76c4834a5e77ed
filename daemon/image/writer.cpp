#include "image/writer.hpp"

#include <cstring>
#include <stdexcept>

#include "image/arithmetic.hpp"

namespace ringfeed::image {

Writer::Writer(const ValueTable& values, const Output& output, std::span<std::byte> out)
    : values_(values),
      output_(output),
      out_(out.data()),
      interleaved_(output.channels_last && output.channels > 1),
      channel_stride_(interleaved_ ? size_of(output.dtype) : output.bytes() / output.channels),
      pixel_stride_(size_of(output.dtype) * (interleaved_ ? output.channels : 1)) {
  if (out.size() != output.bytes()) throw std::logic_error("the buffer does not hold exactly one sample");
}

void Writer::put(std::size_t first, std::size_t count, const PlanarRow& levels) const {
  if (interleaved_) return values_.interleave(levels, count, at(0, first));
  for (int c = 0; c < output_.channels; ++c) values_.convert(c, levels[c], count, at(c, first));
}

void Writer::erase(const Erasure& erasure) const {
  const auto& [box, step, conversions, noise_seed] = erasure;
  if (box.extent.width == 0) return;
  spec::Random random(noise_seed, 0, spec::Purpose::augmentation);
  std::uint64_t bits = 0;
  int parts_left = 0;
  const auto noise = [&] {
    bits = parts_left > 0 ? bits >> 16 : random.bits();
    parts_left = (parts_left + 3) % 4;
    return normal_quantile(static_cast<std::uint16_t>(bits));
  };
  const std::size_t corner = static_cast<std::size_t>(box.top) * output_.extent.width + box.left;
  // A constant is written along the first row, which the others copy.
  const int written_rows = step->random ? box.extent.height : std::min(box.extent.height, 1);
  for (int c = 0; c < output_.channels; ++c) {
    const double constant = step->value[c % step->value.size()];
    for (std::size_t y = 0; std::cmp_less(y, written_rows); ++y) {
      std::byte* out = at(c, corner + y * output_.extent.width);
      for (int x = 0; x < box.extent.width; ++x, out += pixel_stride_) {
        values_.write(step->random ? noise() : constant, conversions, c, out);
      }
    }
  }
  for (int c = 0; c < (interleaved_ ? 1 : output_.channels); ++c) {
    for (std::size_t y = written_rows; std::cmp_less(y, box.extent.height); ++y) {
      std::memcpy(at(c, corner + y * output_.extent.width), at(c, corner), box.extent.width * pixel_stride_);
    }
  }
}

}  // namespace ringfeed::image
