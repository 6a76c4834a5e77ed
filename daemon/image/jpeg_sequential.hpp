#pragma once

#include "image/jpeg_library.hpp"
#include "image/jpeg_scan.hpp"

namespace ringfeed::image {

/// Takes over the Huffman stage from libjpeg. It views the decompressor, which is of no use after an exception.
class SequentialJpeg {
 public:
  static constexpr std::size_t min_bytes = 2048;  ///< Less data does not pay for our tables.

  /// Whether the file is of one Huffman-coded scan, of a suitable size.
  static bool takes(Decompressor& library);

  explicit SequentialJpeg(Decompressor& library);

  /// About a hundredth of the file's size, or none if restart markers serve as well. Throws IrregularScan.
  EntryPoints learn_entry_points() const;

  /// Finds its own entry points if it is given none. Throws IrregularScan.
  Pixels decode(Box box, const EntryPoints* points, Scratch& scratch);

 private:
  bool restarts_suffice() const { return layout_.interval <= layout_.columns; }

  Decompressor& library_;
  ScanLayout layout_;
  ScanBits bits_;
};

}  // namespace ringfeed::image
