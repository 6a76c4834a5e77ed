#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>

// These need <cstdio> first, and this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include "image/decoder.hpp"

namespace ringfeed::image {
namespace {

// Exceptions pass through libjpeg's frames, which own nothing: all its memory hangs off the decompressor.
[[noreturn]] void throw_error(j_common_ptr info) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  info->err->format_message(info, text.data());
  throw DataError(fmt::format("cannot decode this JPEG: {}", text.data()));
}

// libjpeg only warns when the file ends early, and invents the rest. Other warnings pass, as they do in Pillow.
void throw_at_end_of_file(j_common_ptr info, int /*level*/) {
  if (info->err->msg_code == JWRN_JPEG_EOF) throw_truncated();
}

// Each scan costs a pass over the image but only a few bytes, so a small file could hold a worker for hours.
void limit_scans(j_common_ptr info) {
  constexpr int max_scans = 1000;
  if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > max_scans) {
    throw DataError(fmt::format("cannot decode this JPEG: it has more than {} scans", max_scans));
  }
}

/// JPEG stores ink inverted, as Adobe's programs write it.
void cmyk_to_rgb(Pixels pixels) {
  for (int y = 0; y < pixels.extent.height; ++y) {
    for (int x = 0; x < pixels.extent.width; ++x) {
      std::uint8_t* pixel = pixels.at(y, x);
      for (std::size_t c = 0; c < channel_count; ++c) pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
    }
  }
}

class JpegDecoder final : public Decoder {
 public:
  // A decompressor is never reused: it would keep its tables for a file that lacks some.
  explicit JpegDecoder(Bytes file) : file_(file) {
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = throw_error;
    errors_.emit_message = throw_at_end_of_file;
    jpeg_create_decompress(&info_);
    info_.progress = &progress_;
    jpeg_mem_src(&info_, unsigned_data(file), file.size());
    jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xffff);
    while (jpeg_read_header(&info_, FALSE) == JPEG_HEADER_TABLES_ONLY) {
    }
    info_.out_color_space = info_.num_components == 4 ? JCS_CMYK : JCS_EXT_RGBX;
  }

  Extent extent() const override { return {static_cast<int>(info_.image_height), static_cast<int>(info_.image_width)}; }

  Metadata metadata() const override {
    using namespace std::string_view_literals;
    constexpr Bytes exif_prefix = "Exif\0\0"sv;
    Metadata found;
    for (const auto* marker = info_.marker_list; marker; marker = marker->next) {
      const Bytes data = as_bytes(marker->data, marker->data_length);
      if (data.starts_with(exif_prefix)) found.exif += data.substr(exif_prefix.size());
      if (data.starts_with("http://ns.adobe.com/xap/1.0/")) found.xmp = data;
    }
    return found;
  }

  Pixels decode(Box box, Scratch& scratch) override {
    // Decoding stops below the box, so it would miss a cut further down. Only a file with no end marker can have one.
    if (as_bytes(info_.src->next_input_byte, info_.src->bytes_in_buffer).rfind("\xff\xd9") == Bytes::npos) {
      JpegDecoder(file_).read_to_end(scratch);
    }
    jpeg_start_decompress(&info_);
    const int left = crop_columns(box);
    const Pixels rows = scratch.pixels({box.extent.height, static_cast<int>(info_.output_width)});
    jpeg_skip_scanlines(&info_, box.top);
    read(rows);
    const Pixels pixels = rows.crop({0, box.left - left, box.extent});
    if (info_.out_color_space == JCS_CMYK) cmyk_to_rgb(pixels);
    return pixels;
  }

 private:
  /// Narrows decoding to the box and its surroundings, and returns the first column that will come.
  int crop_columns(Box box) {
    // Smoothing of unfinished progressive files looks at whole blocks to either side.
    if (info_.progressive_mode) return 0;
    // Chroma upsampling takes the edge of the decoded part for the edge of the image.
    const int margin = info_.max_h_samp_factor > 1 ? 4 : 0;
    JDIMENSION left = std::max(box.left - margin, 0);
    JDIMENSION width = std::min(box.left + box.extent.width + margin, extent().width) - left;
    jpeg_crop_scanline(&info_, &left, &width);
    return static_cast<int>(left);
  }

  void read(Pixels pixels) {
    std::array<JSAMPROW, 16> rows{};
    for (int y = 0; y < pixels.extent.height;) {
      const int count = std::min<int>(rows.size(), pixels.extent.height - y);
      for (int i = 0; i < count; ++i) rows[i] = pixels.at(y + i);
      y += static_cast<int>(jpeg_read_scanlines(&info_, rows.data(), count));
    }
  }

  /// Throws unless all the image's data is there, which it may be when only the end marker is lost.
  void read_to_end(Scratch& scratch) {
    if (jpeg_has_multiple_scans(&info_)) throw_truncated();
    jpeg_start_decompress(&info_);
    read({scratch.pixels({1, extent().width}).data, 0, extent()});
  }

  struct Decompressor : jpeg_decompress_struct {
    ~Decompressor() { jpeg_destroy_decompress(this); }
  };

  Bytes file_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = limit_scans};
  Decompressor info_{};
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(Bytes file) { return std::make_unique<JpegDecoder>(file); }

}  // namespace ringfeed::image
