#include "image/jpeg_scan.hpp"

#include <algorithm>

namespace ringfeed::image {

ScanBits::ScanBits(Bytes stuffed) : data_(std::make_unique_for_overwrite<std::uint8_t[]>(stuffed.size() + padding)) {
  std::uint8_t* out = data_.get();
  const auto end_segment = [&] { bounds_.push_back(static_cast<std::uint32_t>(out - data_.get()) * 8); };
  for (;;) {
    const std::size_t plain = std::min(stuffed.find('\xff'), stuffed.size());
    out = std::copy_n(unsigned_data(stuffed), plain, out);
    // A marker may be drawn out with more of these bytes.
    const std::size_t code = stuffed.find_first_not_of('\xff', plain);
    if (code == Bytes::npos) break;
    if (code == plain + 1 && stuffed[code] == 0) {
      *out++ = 0xff;
    } else if (unsigned_data(stuffed)[code] == 0xd0 + (bounds_.size() - 1) % 8) {
      end_segment();
    } else {
      break;
    }
    stuffed.remove_prefix(code + 1);
  }
  end_segment();
  std::fill_n(out, padding, 0);
}

}  // namespace ringfeed::image
