#pragma once

#include <cstdio>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "image/decoder.hpp"

namespace ringfeed::image {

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

  /// Does nothing the second time.
  void start();

  /// Narrows decoding to the box and its surroundings, and returns the first column that will come. After `start`.
  int crop_columns(Box box);

  /// After `crop_columns`, which gave `left`.
  Pixels read(Box box, int left, Scratch& scratch);

 private:
  void read_rows(Pixels pixels);

  struct Info : jpeg_decompress_struct {
    ~Info() { jpeg_destroy_decompress(this); }
  };

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  Info info_{};
  Bytes body_;
  bool started_ = false;
};

}  // namespace ringfeed::image
