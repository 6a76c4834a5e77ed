#include "image/png_chunks.hpp"

#include <algorithm>
#include <charconv>

#include "image/inflater.hpp"

namespace ringfeed::image {
namespace {

/// What follows the first `count` separators, or nothing.
Bytes after(Bytes text, char separator, int count = 1) {
  for (; count > 0; --count) {
    const std::size_t found = text.find(separator);
    if (found == Bytes::npos) return {};
    text.remove_prefix(found + 1);
  }
  return text;
}

/// Empty if the data is broken or longer than any honest metadata.
std::string inflate(Bytes data) {
  std::string text(std::size_t{1} << 20, '\0');
  std::size_t size = 0;
  const auto result = libdeflate_zlib_decompress(inflater(), data.data(), data.size(), text.data(), text.size(), &size);
  text.resize(result == LIBDEFLATE_SUCCESS ? size : 0);
  return text;
}

std::string text_of(const PngChunk& chunk) {
  const Bytes body = after(chunk.data, '\0');
  if (chunk.type == "tEXt" || body.size() < 2) return std::string(body);
  if (chunk.type == "zTXt") return inflate(body.substr(1));
  const Bytes text = after(body.substr(2), '\0', 2);
  return body[0] != 0 ? inflate(text) : std::string(text);
}

/// ImageMagick's way to store EXIF: three lines of heading, then lines of hexadecimal digits.
std::string from_raw_profile(Bytes profile) {
  std::string digits(after(profile, '\n', 3));
  std::erase(digits, '\n');
  std::string bytes;
  for (std::size_t i = 0; i + 2 <= digits.size(); i += 2) {
    std::uint8_t byte = 0;
    std::from_chars(&digits[i], &digits[i + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

std::vector<PngChunk> png_chunks(Bytes file) {
  constexpr std::size_t framing = 12;
  std::vector<PngChunk> chunks;
  for (Bytes rest = file.substr(png_signature_bytes); rest.size() >= framing;) {
    const std::size_t size = number(rest, 0, 4, std::endian::big);
    if (size > rest.size() - framing || rest.substr(4, 4) == "IEND") break;
    chunks.push_back({rest.substr(4, 4), rest.substr(8, size), rest.substr(0, size + framing)});
    rest.remove_prefix(size + framing);
  }
  return chunks;
}

Metadata png_metadata(std::span<const PngChunk> chunks) {
  const auto text = [&](Bytes keyword) {
    const auto found = std::ranges::find_if(chunks, [&](const PngChunk& chunk) {
      return (chunk.type == "tEXt" || chunk.type == "zTXt" || chunk.type == "iTXt") && chunk.data.starts_with(keyword);
    });
    return found == chunks.end() ? std::string() : text_of(*found);
  };
  const auto exif = std::ranges::find(chunks, "eXIf", &PngChunk::type);
  Metadata found{.xmp = text("XML:com.adobe.xmp")};
  found.add_exif(exif == chunks.end() ? from_raw_profile(text("Raw profile type exif")) : std::string(exif->data));
  return found;
}

}  // namespace ringfeed::image
