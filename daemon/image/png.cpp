#include <fmt/format.h>
#include <spng.h>

#include <deque>

#include "image/decoder.hpp"
#include "image/png_chunks.hpp"
#include "image/png_rows.hpp"

namespace ringfeed::image {
namespace {

void check(int status) {
  if (status == SPNG_IO_EOF) throw_truncated();
  if (status != SPNG_OK) throw DataError(fmt::format("cannot decode this PNG: {}", spng_strerror(status)));
}

/// libspng sees only the chunks that make pixels: it would refuse some files for faults in the others.
class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(Bytes file) : chunks_(png_chunks(file)) {
    if (!context_) throw std::bad_alloc();
    if (chunks_.empty()) throw_truncated();
    unread_ = {file.substr(0, png_signature_bytes), chunks_.front().whole};
    check(spng_set_png_stream(context_.get(), read, &unread_));
    check(spng_get_ihdr(context_.get(), &header_));
  }

  Extent extent() const override { return {static_cast<int>(header_.height), static_cast<int>(header_.width)}; }

  Metadata metadata() const override { return png_metadata(chunks_); }

  Pixels decode(Box box, Scratch& scratch) override {
    std::uint64_t compressed = 0;
    for (const PngChunk& chunk : chunks_) {
      const bool palette = chunk.type == "PLTE" && header_.color_type == SPNG_COLOR_TYPE_INDEXED;
      if (chunk.type == "IDAT") compressed += chunk.data.size();
      if (chunk.type == "IDAT" || palette) unread_.push_back(chunk.whole);
    }
    constexpr std::uint64_t best_deflate_ratio = 1032;
    if (compressed * best_deflate_ratio * 8 < std::uint64_t{header_.height} * header_.width * header_.bit_depth) {
      throw_truncated();
    }

    check(spng_decode_image(context_.get(), nullptr, 0, SPNG_FMT_RGBA8, SPNG_DECODE_PROGRESSIVE));
    // Only now has libspng checked the header's checksum.
    if (const auto pixels = decode_common_kind(box, scratch)) return *pixels;

    // As in Pillow, pixel data answers only to its own checksum. Set any earlier, this would turn that one off too.
    check(spng_set_crc_action(context_.get(), SPNG_CRC_USE, SPNG_CRC_USE));

    const Pixels pixels = scratch.pixels(extent());
    for (spng_row_info row{}; spng_get_row_info(context_.get(), &row) != SPNG_EOI;) {
      const int status = spng_decode_row(context_.get(), pixels.at(static_cast<int>(row.row_num)), pixels.stride);
      if (status != SPNG_EOI) check(status);
    }
    return pixels.crop(box);
  }

 private:
  /// libspng inflates with zlib, which takes over twice as long as libdeflate. It is left the rare and the faulty.
  std::optional<Pixels> decode_common_kind(Box box, Scratch& scratch) const {
    if (header_.bit_depth != 8 || header_.interlace_method != SPNG_INTERLACE_NONE ||
        header_.color_type == SPNG_COLOR_TYPE_INDEXED) {
      return std::nullopt;
    }
    std::string stream;
    for (const PngChunk& chunk : chunks_) {
      if (chunk.type == "IDAT") stream += chunk.data;
    }
    const std::size_t colours = header_.color_type & SPNG_COLOR_TYPE_TRUECOLOR ? channel_count : 1;
    const std::size_t alphas = header_.color_type & SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ? 1 : 0;
    return decode_png_rows(stream, extent(), colours + alphas, box, scratch);
  }

  static int read(spng_ctx* /*context*/, void* user, void* destination, std::size_t size) {
    auto& unread = *static_cast<std::deque<Bytes>*>(user);
    for (std::size_t done = 0; done < size;) {
      if (unread.empty()) return SPNG_IO_EOF;
      const std::size_t copied = unread.front().copy(static_cast<char*>(destination) + done, size - done);
      done += copied;
      unread.front().remove_prefix(copied);
      if (unread.front().empty()) unread.pop_front();
    }
    return SPNG_OK;
  }

  std::vector<PngChunk> chunks_;
  std::deque<Bytes> unread_;
  std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> context_{spng_ctx_new(0), spng_ctx_free};
  spng_ihdr header_{};
};

}  // namespace

std::unique_ptr<Decoder> open_png(Bytes file) { return std::make_unique<PngDecoder>(file); }

}  // namespace ringfeed::image
