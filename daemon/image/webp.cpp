#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>

#include "image/decoder.hpp"

namespace ringfeed::image {
namespace {

[[noreturn]] void throw_corrupt() { throw DataError("cannot decode this WebP: its data is corrupt"); }

/// A still image counts as an animation of one frame.
class WebpDecoder final : public Decoder {
 public:
  explicit WebpDecoder(Bytes file) {
    constexpr std::size_t riff_header_bytes = 8;
    const Bytes riff = part(file, 0, riff_header_bytes + number(file, 4, 4));
    const WebPData data{unsigned_data(riff), riff.size()};
    demuxer_.reset(WebPDemux(&data));
    if (!demuxer_ || !WebPDemuxGetFrame(demuxer_.get(), 1, &frame_)) throw_corrupt();
  }

  ~WebpDecoder() override { WebPDemuxReleaseIterator(&frame_); }

  Extent extent() const override { return {feature(WEBP_FF_CANVAS_HEIGHT), feature(WEBP_FF_CANVAS_WIDTH)}; }

  Metadata metadata() const override {
    Metadata found{.xmp = chunk("XMP ")};
    found.add_exif(chunk("EXIF"));
    return found;
  }

  Pixels decode(Box box, Scratch& scratch) override {
    const Pixels canvas = scratch.pixels(extent());
    std::uint8_t* const end = canvas.at(canvas.extent.height);
    if (Extent{frame_.height, frame_.width} != canvas.extent) std::fill(canvas.data, end, 0);
    // The demuxer has checked that the frame lies within the canvas.
    std::uint8_t* const corner = canvas.at(frame_.y_offset, frame_.x_offset);
    if (!WebPDecodeRGBAInto(frame_.fragment.bytes, frame_.fragment.size, corner, end - corner,
                            static_cast<int>(canvas.stride))) {
      throw_corrupt();
    }
    return canvas.crop(box);
  }

 private:
  int feature(WebPFormatFeature which) const { return static_cast<int>(WebPDemuxGetI(demuxer_.get(), which)); }

  std::string chunk(const char* type) const {
    WebPChunkIterator found;
    if (!WebPDemuxGetChunk(demuxer_.get(), type, 1, &found)) return {};
    std::string data(as_bytes(found.chunk.bytes, found.chunk.size));
    WebPDemuxReleaseChunkIterator(&found);
    return data;
  }

  std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer_{nullptr, WebPDemuxDelete};
  WebPIterator frame_{};
};

}  // namespace

std::unique_ptr<Decoder> open_webp(Bytes file) { return std::make_unique<WebpDecoder>(file); }

}  // namespace ringfeed::image
