#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "image/decoder.hpp"

namespace ringfeed::image {
namespace {

constexpr std::size_t file_header_bytes = 14;
constexpr std::size_t core_header_bytes = 12;
constexpr std::size_t info_header_bytes = 40;

using Masks = std::array<std::uint32_t, channel_count>;
constexpr Masks blue_green_red_bytes{0xff0000, 0xff00, 0xff};

enum class Compression : std::uint32_t { none, rle8, rle4, bit_fields };

[[noreturn]] void refuse(std::string_view what, std::uint32_t value) {
  throw DataError(fmt::format("cannot decode this BMP: unsupported {} {}", what, value));
}

/// Value `i` of a row of values that are `bits` wide.
std::uint32_t unpack(Bytes row, std::size_t i, std::size_t bits) {
  if (bits >= 8) return number(row, i * bits / 8, bits / 8);
  return number(row, i * bits / 8, 1) >> (8 - bits - i * bits % 8) & ((1U << bits) - 1);
}

/// One byte per pixel from run-length codes. Pixels that the codes jump over take the palette's first colour.
std::string expand_runs(Bytes codes, Extent extent, std::size_t bits) {
  const std::size_t width = extent.width;
  const std::size_t total = width * extent.height;
  std::string indices;
  std::size_t row_end = width;
  for (std::size_t at = 0; indices.size() < total;) {
    const Bytes code = part(codes, at, 2);
    const std::size_t count = number(code, 0, 1);
    const std::size_t escape = number(code, 1, 1);
    at += 2;
    if (count > 0) {
      for (std::size_t i = 0; i < count && indices.size() < row_end; ++i) {
        indices += static_cast<char>(unpack(code.substr(1), i % (8 / bits), bits));
      }
    } else if (escape == 0) {  // The end of a row.
      indices.resize((indices.size() + width - 1) / width * width);
      row_end = indices.size() + width;
    } else if (escape == 1) {  // The end of the image, too early.
      throw_truncated();
    } else if (escape == 2) {  // A jump to the right and up.
      indices.resize(std::min(total, indices.size() + number(codes, at, 1) + number(codes, at + 1, 1) * width));
      row_end = (indices.size() / width + 1) * width;
      at += 2;
    } else {  // That many pixels as they are, padded to 16 bits.
      const Bytes literal = part(codes, at, (escape * bits + 7) / 8);
      for (std::size_t i = 0; i < escape; ++i) indices += static_cast<char>(unpack(literal, i, bits));
      at += literal.size() + literal.size() % 2;
    }
  }
  return indices;
}

class BmpDecoder final : public Decoder {
 public:
  explicit BmpDecoder(Bytes file) {
    const Bytes header = part(file, file_header_bytes, number(file, file_header_bytes, 4));
    read_header(header);
    std::size_t end = file_header_bytes + header.size();
    const std::size_t offset = number(file, 10, 4);
    // Some writers leave the offset of the pixels at zero, or forget the palette in it.
    const bool offset_unusable = offset == 0 || offset == end;
    if (bits_ <= 8) {
      const bool core = header.size() == core_header_bytes;
      const std::size_t colours = core ? 0 : number(header, 32, 4);
      entry_bytes_ = core ? 3 : 4;
      palette_ = file.substr(end, (colours > 0 ? colours : std::size_t{1} << bits_) * entry_bytes_);
      end += palette_.size();
    } else if (compression_ == Compression::bit_fields) {
      read_masks(part(file, file_header_bytes + info_header_bytes, 12));
      if (header.size() == info_header_bytes) end += 12;
    }
    data_ = file.substr(std::min(offset_unusable ? end : offset, file.size()));
  }

  Extent extent() const override { return extent_; }

  Pixels decode(Box box, Scratch& scratch) override {
    if (run_length_coded()) return convert(expand_runs(data_, extent_, bits_), extent_.width, 8, box, scratch);
    const std::size_t row_bits = extent_.width * bits_;
    const std::size_t stride = (row_bits + 31) / 32 * 4;
    return convert(part(data_, 0, stride * (extent_.height - 1) + (row_bits + 7) / 8), stride, bits_, box, scratch);
  }

 private:
  bool run_length_coded() const { return compression_ == Compression::rle8 || compression_ == Compression::rle4; }

  void read_header(Bytes header) {
    if (header.size() == core_header_bytes) {
      extent_ = checked_extent(number(header, 6, 2), number(header, 4, 2));
      bits_ = number(header, 10, 2);
    } else {
      constexpr std::array<std::size_t, 6> header_sizes{info_header_bytes, 52, 56, 64, 108, 124};
      if (std::ranges::count(header_sizes, header.size()) == 0) refuse("header size", header.size());
      const std::int64_t height = static_cast<std::int32_t>(number(header, 8, 4));
      top_down_ = height < 0;
      extent_ = checked_extent(std::abs(height), number(header, 4, 4));
      bits_ = number(header, 14, 2);
      compression_ = Compression{number(header, 16, 4)};
    }
    constexpr std::array<std::size_t, 6> known_depths{1, 4, 8, 16, 24, 32};
    if (std::ranges::count(known_depths, bits_) == 0) refuse("bit depth", bits_);
    const Compression fitting = bits_ > 8    ? Compression::bit_fields
                                : bits_ == 8 ? Compression::rle8
                                : bits_ == 4 ? Compression::rle4
                                             : Compression::none;
    if (compression_ != Compression::none && compression_ != fitting) {
      refuse("compression", static_cast<std::uint32_t>(compression_));
    }
    if (bits_ == 16) masks_ = {0x7c00, 0x3e0, 0x1f};
  }

  void read_masks(Bytes fields) {
    if (fields.find_first_not_of('\0') == Bytes::npos) return;
    for (std::size_t c = 0; c < channel_count; ++c) {
      masks_[c] = number(fields, 4 * c, 4);
      if (masks_[c] == 0) refuse("colour mask", 0);
    }
  }

  Pixels convert(Bytes rows, std::size_t stride, std::size_t bits, Box box, Scratch& scratch) const {
    const Pixels pixels = scratch.pixels(box.extent);
    for (int y = 0; y < box.extent.height; ++y) {
      const int stored = top_down_ ? box.top + y : extent_.height - 1 - box.top - y;
      convert_row(rows.substr(stored * stride), bits, box.left, box.left + box.extent.width, pixels.at(y));
    }
    return pixels;
  }

  void convert_row(Bytes row, std::size_t bits, std::size_t begin, std::size_t end, std::uint8_t* out) const {
    const bool plain = bits >= 24 && masks_ == blue_green_red_bytes;
    for (std::size_t x = begin; x < end; ++x, out += pixel_bytes) {
      if (plain) {
        std::reverse_copy(&row[x * bits / 8], &row[x * bits / 8] + channel_count, out);
      } else if (bits <= 8) {
        const std::size_t entry = unpack(row, x, bits) * entry_bytes_;
        const char* colour = entry + channel_count <= palette_.size() ? &palette_[entry] : "\0\0\0";
        std::reverse_copy(colour, colour + channel_count, out);
      } else {
        const std::uint64_t value = unpack(row, x, bits);
        for (std::size_t c = 0; c < channel_count; ++c) out[c] = (value & masks_[c]) * 255 / masks_[c];
      }
    }
  }

  Extent extent_;
  bool top_down_ = false;
  std::size_t bits_ = 0;
  Compression compression_ = Compression::none;
  Masks masks_ = blue_green_red_bytes;
  Bytes palette_;  ///< Blue first.
  std::size_t entry_bytes_ = 0;
  Bytes data_;
};

}  // namespace

std::unique_ptr<Decoder> open_bmp(Bytes file) { return std::make_unique<BmpDecoder>(file); }

}  // namespace ringfeed::image
