#include "image/jpeg_library.hpp"

#include <fmt/format.h>
#include <jerror.h>

#include <algorithm>
#include <array>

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

/// JPEG stores ink inverted, as Adobe's programs write it.
void cmyk_to_rgb(Pixels pixels) {
  for (int y = 0; y < pixels.extent.height; ++y) {
    for (int x = 0; x < pixels.extent.width; ++x) {
      std::uint8_t* pixel = pixels.at(y, x);
      for (std::size_t c = 0; c < channel_count; ++c) pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
    }
  }
}

}  // namespace

Decompressor::Decompressor(Bytes file) {
  info_.err = jpeg_std_error(&errors_);
  errors_.error_exit = throw_error;
  errors_.emit_message = throw_at_end_of_file;
  jpeg_create_decompress(&info_);
  progress_.progress_monitor = watch_scans;
  info_.progress = &progress_;
  jpeg_mem_src(&info_, unsigned_data(file), file.size());
  jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xffff);
  while (jpeg_read_header(&info_, FALSE) == JPEG_HEADER_TABLES_ONLY) {
  }
  info_.out_color_space = info_.num_components == 4 ? JCS_CMYK : JCS_EXT_RGBX;
  body_ = as_bytes(info_.src->next_input_byte, info_.src->bytes_in_buffer);
}

Metadata Decompressor::metadata() const {
  Metadata found;
  for (const auto* marker = info_.marker_list; marker; marker = marker->next) {
    const Bytes data = as_bytes(marker->data, marker->data_length);
    if (data.starts_with(Metadata::exif_prefix)) found.add_exif(data);
    if (data.starts_with("http://ns.adobe.com/xap/1.0/")) found.xmp = data;
  }
  return found;
}

void Decompressor::read_to_end(Scratch& scratch) {
  if (jpeg_has_multiple_scans(&info_)) throw_truncated();
  start();
  read_rows({scratch.pixels({1, extent().width}).data, 0, extent()});
}

Pixels Decompressor::decode(Box box, Scratch& scratch) {
  // Chroma upsampling looks a little further down.
  progress_.rows_needed = box.top + box.extent.height + info_.max_v_samp_factor;
  start();
  return read(box, crop_columns(box), scratch);
}

/// libjpeg calls this before each row of MCUs in each scan.
void Decompressor::watch_scans(j_common_ptr common) {
  const jpeg_decompress_struct& info = *reinterpret_cast<j_decompress_ptr>(common);
  // Each scan costs a pass over the image but only a few bytes, so a small file could hold a worker for hours.
  constexpr int max_scans = 1000;
  if (info.input_scan_number > max_scans) {
    throw DataError(fmt::format("cannot decode this JPEG: it has more than {} scans", max_scans));
  }
  // What is left of a scan gets passed over in the search for the next marker. Not so for DC coefficients, which
  // smoothing reads, or among restart markers, where damage would then have another outcome.
  const JDIMENSION row = info.input_iMCU_row * DCTSIZE * info.max_v_samp_factor;
  if (info.progressive_mode && info.Ss > 0 && info.restart_interval == 0 &&
      row >= static_cast<const Progress*>(info.progress)->rows_needed) {
    info.entropy->decode_mcu = ignore_mcu;
  }
}

int Decompressor::crop_columns(Box box) {
  // Smoothing of unfinished progressive files looks at whole blocks to either side.
  if (info_.progressive_mode) return 0;
  // Chroma upsampling takes the edge of the decoded part for the edge of the image.
  const int margin = info_.max_h_samp_factor > 1 ? 4 : 0;
  JDIMENSION left = std::max(box.left - margin, 0);
  JDIMENSION width = std::min(box.left + box.extent.width + margin, extent().width) - left;
  jpeg_crop_scanline(&info_, &left, &width);
  return static_cast<int>(left);
}

Pixels Decompressor::read(Box box, int left, Scratch& scratch) {
  const Pixels rows = scratch.pixels({box.extent.height, static_cast<int>(info_.output_width)});
  jpeg_skip_scanlines(&info_, box.top);
  read_rows(rows);
  const Pixels pixels = rows.crop({0, box.left - left, box.extent});
  if (info_.out_color_space == JCS_CMYK) cmyk_to_rgb(pixels);
  return pixels;
}

void Decompressor::read_rows(Pixels pixels) {
  std::array<JSAMPROW, 16> rows{};
  for (int y = 0; y < pixels.extent.height;) {
    const int count = std::min<int>(rows.size(), pixels.extent.height - y);
    for (int i = 0; i < count; ++i) rows[i] = pixels.at(y + i);
    y += static_cast<int>(jpeg_read_scanlines(&info_, rows.data(), count));
  }
}

}  // namespace ringfeed::image
