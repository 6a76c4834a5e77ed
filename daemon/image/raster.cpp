#include "image/raster.hpp"

namespace ringfeed::image {

class Raster::View final : public Decoder {
 public:
  explicit View(const Raster& raster) : raster_(raster) {}

  Extent extent() const override { return raster_.pixels_.extent; }
  Metadata metadata() const override { return raster_.metadata_; }
  Pixels decode(Box box, Scratch& /*scratch*/) override { return raster_.pixels_.crop(box); }

 private:
  const Raster& raster_;
};

Raster::Raster(Decoder& decoder)
    : metadata_(decoder.metadata()), pixels_(decoder.decode({0, 0, decoder.extent()}, memory_)) {}

std::size_t Raster::size_for(const Decoder& decoder) {
  const auto [exif, xmp] = decoder.metadata();
  return sizeof(Raster) + Pixels::bytes_for(decoder.extent()) + exif.size() + xmp.size();
}

std::unique_ptr<Decoder> Raster::open() const { return std::make_unique<View>(*this); }

}  // namespace ringfeed::image
