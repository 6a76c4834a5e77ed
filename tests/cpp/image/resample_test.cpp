#include "image/resample.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "samples.hpp"

namespace ringfeed::image::test {
namespace {

std::vector<std::uint8_t> resampled(Pixels source, const Taps& rows, const Taps& columns) {
  const std::size_t width = columns.first.size();
  std::vector<std::uint8_t> out(rows.first.size() * channel_count * width);
  Scratch scratch;
  resample(source, rows, columns, scratch, [&](int y, const PlanarRow& row) {
    for (std::size_t c = 0; c < channel_count; ++c) std::copy_n(row[c], width, &out[(y * channel_count + c) * width]);
  });
  return out;
}

// The widest CPUs filter in three ways, by how far apart the inputs lie.
TEST(Resample, TheBestInstructionSetAgreesWithPlainCodeAtEveryScale) {
  spec::Random random = seeded(1);
  for (int inputs = 1; inputs <= 300; ++inputs) {
    const int outputs = inputs % 3 == 0 ? between(random, 1, 70) : 50;
    const auto method = inputs % 2 == 0 ? Interpolation::bilinear : Interpolation::bicubic;
    const Slice all{0, outputs};
    const Taps columns = make_taps({{0, inputs}, outputs}, random.below(2) == 0 ? all : all.reversed(), method);
    const Taps rows = make_taps({{0, 5}, 3}, {0, 3}, method);
    Scratch memory;
    const Pixels source = memory.pixels({rows.needed.count, columns.needed.count});
    std::generate_n(source.data, Pixels::bytes_for(source.extent), [&] { return random.below(256); });

    hwy::SetSupportedTargetsForTest(HWY_STATIC_TARGET);
    const auto expected = resampled(source, rows, columns);
    hwy::SetSupportedTargetsForTest(0);
    ASSERT_EQ(resampled(source, rows, columns), expected) << inputs << " to " << outputs;
  }
}

}  // namespace
}  // namespace ringfeed::image::test
