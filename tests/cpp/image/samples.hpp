#pragma once

#include <spng.h>
#include <webp/encode.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "image/bytes.hpp"
#include "image/pipeline.hpp"

namespace ringfeed::image::test {

inline spec::Random seeded(std::uint64_t seed) { return {seed, 0, spec::Purpose::augmentation}; }

inline int between(spec::Random& random, int low, int high) {
  return low + static_cast<int>(random.below(high - low + 1));
}

/// Interleaved RGB.
struct Picture {
  Extent extent;
  std::vector<std::uint8_t> rgb;

  std::size_t index(int y, int x) const { return (static_cast<std::size_t>(y) * extent.width + x) * 3; }
};

/// Noise, in which a misplaced or badly weighted pixel shows most.
inline Picture noise(Extent extent) {
  Picture picture{extent};
  picture.rgb.resize(picture.index(extent.height, 0));
  spec::Random random = seeded(picture.rgb.size());
  for (std::uint8_t& value : picture.rgb) value = random.below(256);
  return picture;
}

inline std::string take(void* data, std::size_t size, void (*release)(void*)) {
  std::string file(as_bytes(data, size));
  release(data);
  return file;
}

struct JpegOptions {
  int across = 2;  ///< Luma samples for each chroma sample.
  int down = 2;
  bool progressive = false;
  bool arithmetic = false;
  unsigned restart_interval = 0;
  J_COLOR_SPACE space = JCS_YCbCr;
  int quality = 75;
  bool optimise = false;  ///< Huffman tables made for the image.
};

inline std::string jpeg(Picture picture, JpegOptions options = {}) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&info);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &data, &size);
  info.image_height = picture.extent.height;
  info.image_width = picture.extent.width;
  // Four inks take their values from rows that overlap.
  const bool cmyk = options.space == JCS_CMYK;
  if (cmyk) picture.rgb.insert(picture.rgb.end(), picture.extent.width, 0);
  info.input_components = cmyk ? 4 : 3;
  info.in_color_space = cmyk ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, options.quality, TRUE);
  info.optimize_coding = options.optimise;
  jpeg_set_colorspace(&info, options.space);
  info.comp_info[0].h_samp_factor = options.across;
  info.comp_info[0].v_samp_factor = options.down;
  info.arith_code = options.arithmetic;
  info.restart_interval = options.restart_interval;
  if (options.progressive) jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < picture.extent.height; ++y) {
    JSAMPROW row = &picture.rgb[picture.index(y, 0)];
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  return take(data, size, std::free);
}

/// Of 8-bit samples. Each row takes one of `filters`.
inline std::string png(const std::vector<std::uint8_t>& samples, Extent extent, std::uint8_t colour_type, int filters) {
  spng_ctx* context = spng_ctx_new(SPNG_CTX_ENCODER);
  spng_set_option(context, SPNG_ENCODE_TO_BUFFER, 1);
  spng_set_option(context, SPNG_FILTER_CHOICE, filters);
  spng_ihdr header{static_cast<std::uint32_t>(extent.width), static_cast<std::uint32_t>(extent.height), 8, colour_type};
  spng_set_ihdr(context, &header);
  spng_encode_image(context, samples.data(), samples.size(), SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
  std::size_t size = 0;
  int error = 0;
  void* data = spng_get_png_buffer(context, &size, &error);
  spng_ctx_free(context);
  return take(data, size, std::free);
}

inline std::string png(const Picture& picture) {
  return png(picture.rgb, picture.extent, SPNG_COLOR_TYPE_TRUECOLOR, SPNG_FILTER_CHOICE_ALL);
}

inline std::string webp(const Picture& picture, bool lossless) {
  const auto [height, width] = picture.extent;
  std::uint8_t* data = nullptr;
  const std::size_t size = lossless ? WebPEncodeLosslessRGB(picture.rgb.data(), width, height, width * 3, &data)
                                    : WebPEncodeRGB(picture.rgb.data(), width, height, width * 3, 80, &data);
  return take(data, size, WebPFree);
}

/// `table` is the palette or the colour masks.
inline std::string bmp(Extent extent, int bits, int compression, const std::string& table, const std::string& rows) {
  const int table_bytes = static_cast<int>(table.size());
  std::string file = "BM";
  for (const int field : {0, 0, 54 + table_bytes, 40, extent.width, extent.height, 1 | bits << 16, compression, 0, 0, 0,
                          table_bytes / 4, 0}) {
    for (int shift = 0; shift < 32; shift += 8) file += static_cast<char>(field >> shift);
  }
  return file + table + rows;
}

inline std::string bmp(const Picture& picture) {
  std::string rows;
  for (int y = picture.extent.height - 1; y >= 0; --y) {
    rows.resize((rows.size() + 3) / 4 * 4);
    for (int x = 0; x < picture.extent.width; ++x) {
      for (const int c : {2, 1, 0}) rows += static_cast<char>(picture.rgb[picture.index(y, x) + c]);
    }
  }
  return bmp(picture.extent, 24, 0, "", rows);
}

/// A sample's elements, plane after plane.
template <class T = std::uint8_t>
std::vector<T> load(Bytes file, const std::vector<Transform>& steps = {}, std::uint64_t seed = 0,
                    DecodeOptions options = {}) {
  // A copy of the exact size, so that the address sanitizer sees any read past the end.
  const std::vector<char> copy(file.begin(), file.end());
  const Pipeline pipeline(steps, options);
  const auto decoder = pipeline.open(std::as_bytes(std::span(copy)));
  const Plan plan = pipeline.plan(*decoder, seeded(seed));
  std::vector<T> out(plan.outputs()[0].bytes() / sizeof(T));
  plan.render(*decoder, std::array{std::as_writable_bytes(std::span(out))});
  return out;
}

}  // namespace ringfeed::image::test
