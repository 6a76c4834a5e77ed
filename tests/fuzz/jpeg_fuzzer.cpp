#include <cstdlib>

#include "../cpp/image/plain_jpeg.hpp"

/// Stops at any JPEG whose pixels or failure differ from libjpeg's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfeed;
  const image::Bytes file = image::as_bytes(data, size);
  if (!file.starts_with("\xff\xd8\xff")) return -1;
  spec::Random random(size, 0, spec::Purpose::augmentation);
  if (!image::test::agrees_with_libjpeg(image::test::padded(file), random, 1 << 15)) std::abort();
  return 0;
}
