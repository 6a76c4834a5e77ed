#pragma once

#include <cstdio>

// This needs <cstdio> first.
#include <jpeglib.h>
// The stages of the decompressor. It has no include guard, so nothing else may include it.
#include <jpegint.h>

#include "image/decoder.hpp"

namespace ringfeed::image {

/// Stands in for libjpeg's entropy decoder where its results are not needed.
inline boolean ignore_mcu(j_decompress_ptr /*info*/, JBLOCKROW* /*blocks*/) { return TRUE; }

/// libjpeg's decompressor, with one file's header read. Throws DataError for libjpeg's errors.
/// It is never reused: it would keep its tables for a file that lacks some.
class Decompressor {
 public:
  explicit Decompressor(Bytes file);
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

  jpeg_decompress_struct& info() { return info_; }
  Extent extent() const { return {static_cast<int>(info_.image_height), static_cast<int>(info_.image_width)}; }
  Metadata metadata() const;

  /// All that follows the first scan's header.
  Bytes body() const { return body_; }

  /// Throws unless all the image's data is there, which it may be when only the end marker is lost.
  void read_to_end(Scratch& scratch);

  /// By libjpeg alone.
  Pixels decode(Box box, Scratch& scratch);

  // The same in steps, for a caller that replaces a stage in between.

  void start() { jpeg_start_decompress(&info_); }

  /// Narrows decoding to the box and its surroundings, and returns the first column that will come.
  int crop_columns(Box box);

  Pixels read(Box box, int left, Scratch& scratch);

 private:
  void read_rows(Pixels pixels);

  static void watch_scans(j_common_ptr common);

  struct Progress : jpeg_progress_mgr {
    JDIMENSION rows_needed = JPEG_MAX_DIMENSION;
  };

  struct Info : jpeg_decompress_struct {
    ~Info() { jpeg_destroy_decompress(this); }
  };

  jpeg_error_mgr errors_{};
  Progress progress_{};
  Info info_{};
  Bytes body_;
};

}  // namespace ringfeed::image
