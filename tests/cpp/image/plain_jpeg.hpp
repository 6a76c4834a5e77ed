#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <vector>

// These need <cstdio> first, and this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include "image/jpeg_sequential.hpp"
#include "spec/random.hpp"

namespace ringfeed::image::test {

/// A whole image as libjpeg alone decodes it.
struct PlainJpeg {
  Extent extent;
  bool cmyk = false;
  std::vector<std::uint8_t> pixels;

  /// Nothing if libjpeg fails or the file ends early.
  static std::optional<PlainJpeg> of(Bytes file) {
    struct Failure {};
    jpeg_error_mgr errors{};
    jpeg_decompress_struct info{.err = jpeg_std_error(&errors)};
    errors.error_exit = [](j_common_ptr) { throw Failure{}; };
    errors.emit_message = [](j_common_ptr common, int) {
      if (common->err->msg_code == JWRN_JPEG_EOF) throw Failure{};
    };
    jpeg_create_decompress(&info);
    const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> guard(&info,
                                                                                            jpeg_destroy_decompress);
    try {
      jpeg_mem_src(&info, unsigned_data(file), file.size());
      while (jpeg_read_header(&info, FALSE) == JPEG_HEADER_TABLES_ONLY) {
      }
      PlainJpeg image{{static_cast<int>(info.image_height), static_cast<int>(info.image_width)},
                      info.num_components == 4};
      info.out_color_space = image.cmyk ? JCS_CMYK : JCS_EXT_RGBX;
      jpeg_start_decompress(&info);
      image.pixels.resize(image.index(image.extent.height, 0));
      for (int y = 0; y < image.extent.height; ++y) {
        JSAMPROW row = &image.pixels[image.index(y, 0)];
        jpeg_read_scanlines(&info, &row, 1);
      }
      return image;
    } catch (const Failure&) {
      return std::nullopt;
    }
  }

  std::size_t index(int y, int x) const { return (static_cast<std::size_t>(y) * extent.width + x) * 4; }

  bool shows(Box box, Pixels found) const {
    for (int y = 0; y < box.extent.height; ++y) {
      for (int x = 0; x < box.extent.width; ++x) {
        const std::uint8_t* pixel = &pixels[index(box.top + y, box.left + x)];
        for (std::size_t c = 0; c < channel_count; ++c) {
          if (found.at(y, x)[c] != (cmyk ? (pixel[c] * pixel[3] + 127) / 255 : pixel[c])) return false;
        }
      }
    }
    return found.extent == box.extent;
  }
};

/// With bytes behind its end, so that even a tiny file goes to our own Huffman stage.
inline std::string padded(Bytes file) { return std::string(file) + std::string(SequentialJpeg::min_bytes, '\0'); }

inline Box random_box(Extent extent, spec::Random& random) {
  const auto below = [&](int bound) { return static_cast<int>(random.below(bound)); };
  const int top = below(extent.height);
  const int left = below(extent.width);
  return {top, left, {1 + below(extent.height - top), 1 + below(extent.width - left)}};
}

/// Whether `file` gives libjpeg's pixels, or an error where libjpeg does: for the whole and for boxes, with no entry
/// points, while learning them and with learned ones. Files that have no header or more pixels pass.
inline bool agrees_with_libjpeg(Bytes file, spec::Random& random, std::int64_t max_pixels = spec::max_image_pixels) {
  try {
    open_image(file, max_pixels);
  } catch (const DataError&) {
    return true;
  }
  const auto expected = PlainJpeg::of(file);
  std::shared_ptr<const EntryPoints> points;
  Scratch scratch;
  for (int round = 0; round < 4; ++round) {
    const auto decoder = open_jpeg(file);
    if (round == 2) points = decoder->learn_entry_points();
    if (round == 3) decoder->use_entry_points(points);
    const Box box = round == 0 ? Box{0, 0, decoder->extent()} : random_box(decoder->extent(), random);
    try {
      const Pixels found = decoder->decode(box, scratch);
      if (!expected || !expected->shows(box, found)) return false;
    } catch (const DataError&) {
      if (expected) return false;
    }
  }
  return true;
}

}  // namespace ringfeed::image::test
