#include "sources/codecs.hpp"

#include <blosc.h>
#include <bzlib.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <new>
#include <optional>
#include <utility>

#include "image/inflater.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::sources {
namespace {

using Bytes = std::span<std::byte>;
/// How many bytes a decompressor wrote. Empty if its input is damaged or does not fit.
using Written = std::optional<std::size_t>;

/// xz's strongest preset needs 65 MiB.
constexpr std::uint64_t max_xz_memory = 256 << 20;

template <auto decompress>
Written inflate_members(Bytes in, Bytes out) {
  std::size_t total = 0;
  do {
    std::size_t read = 0;
    std::size_t written = 0;
    if (decompress(image::inflater(), in.data(), in.size(), out.data() + total, out.size() - total, &read, &written) !=
        LIBDEFLATE_SUCCESS) {
      return {};
    }
    in = in.subspan(read);
    total += written;
  } while (!in.empty() && total < out.size());
  return total;
}

Written unzstd(Bytes in, Bytes out) {
  const auto written = ZSTD_decompress(out.data(), out.size(), in.data(), in.size());
  return ZSTD_isError(written) != 0 ? Written() : written;
}

Written unblosc(Bytes in, Bytes out) {
  // Blosc takes the input's length from its header, unless that is checked first.
  std::size_t size = 0;
  if (blosc_cbuffer_validate(in.data(), in.size(), &size) != 0 || size > out.size()) return {};
  const int written = blosc_decompress_ctx(in.data(), out.data(), size, 1);
  return written < 0 ? Written() : static_cast<std::size_t>(written);
}

Written unbzip2(Bytes in, Bytes out) {
  auto written = static_cast<unsigned>(out.size());
  const int result =
      BZ2_bzBuffToBuffDecompress(reinterpret_cast<char*>(out.data()), &written, reinterpret_cast<char*>(in.data()),
                                 static_cast<unsigned>(in.size()), 0, 0);
  return result != BZ_OK ? Written() : written;
}

Written unxz(Bytes in, Bytes out) {
  auto memory = max_xz_memory;
  std::size_t read = 0;
  std::size_t written = 0;
  const auto result =
      lzma_stream_buffer_decode(&memory, LZMA_CONCATENATED, nullptr, reinterpret_cast<std::uint8_t*>(in.data()), &read,
                                in.size(), reinterpret_cast<std::uint8_t*>(out.data()), &written, out.size());
  return result != LZMA_OK ? Written() : written;
}

struct Decompressor {
  const char* name;
  Written (*run)(Bytes in, Bytes out);
};

/// In the order of Codec.
constexpr std::array<Decompressor, 6> decompressors{{{"gzip", &inflate_members<&libdeflate_gzip_decompress_ex>},
                                                     {"zlib", &inflate_members<&libdeflate_zlib_decompress_ex>},
                                                     {"zstd", &unzstd},
                                                     {"blosc", &unblosc},
                                                     {"bzip2", &unbzip2},
                                                     {"xz", &unxz}}};

std::uint32_t crc32c(Bytes bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      auto crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
      remainders[byte] = crc;
    }
    return remainders;
  }();
  std::uint32_t crc = ~0U;
  for (const auto byte : bytes) crc = crc >> 8 ^ table[(crc ^ std::to_integer<std::uint32_t>(byte)) & 0xff];
  return ~crc;
}

Bytes without_checksum(Bytes bytes) {
  const auto content = bytes.first(bytes.size() < 4 ? 0 : bytes.size() - 4);
  auto checksum = bytes.subspan(content.size());
  if (take_number(checksum, 4, false) != crc32c(content)) throw DataError("its crc32c checksum does not match");
  return content;
}

}  // namespace

Buffer decode(std::span<const Codec> codecs, Buffer encoded, std::size_t size) {
  for (auto place = codecs.size(); place-- > 0;) {
    if (codecs[place] == Codec::crc32c) {
      encoded.bytes = without_checksum(encoded.bytes);
      continue;
    }
    const auto& decompressor = decompressors.at(static_cast<std::size_t>(codecs[place]));
    Buffer decoded(place == 0 ? size : encoded_bound(size));
    const auto written = decompressor.run(encoded.bytes, decoded.bytes);
    if (!written) {
      throw DataError(fmt::format("its {} data is damaged, or holds more than {} bytes", decompressor.name, size));
    }
    decoded.bytes = decoded.bytes.first(*written);
    encoded = std::move(decoded);
  }
  if (encoded.bytes.size() != size) {
    throw DataError(fmt::format("it holds {} bytes of data, and should hold {}", encoded.bytes.size(), size));
  }
  return encoded;
}

// zlib, since libdeflate cannot stop part-way.
std::size_t gunzip_start(Bytes encoded, Bytes out) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(encoded.data()),
                  .avail_in = static_cast<uInt>(encoded.size()),
                  .next_out = reinterpret_cast<Bytef*>(out.data()),
                  .avail_out = static_cast<uInt>(out.size())};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const int result = inflate(&stream, Z_SYNC_FLUSH);
  inflateEnd(&stream);
  if (result != Z_OK && result != Z_STREAM_END) throw DataError("its gzip data is damaged");
  return out.size() - stream.avail_out;
}

std::uint64_t take_number(Bytes& bytes, std::size_t size, bool big_endian) {
  if (bytes.size() < size) throw DataError("it is cut short");
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < size; ++i) {
    number = number << 8 | std::to_integer<std::uint64_t>(bytes[big_endian ? i : size - 1 - i]);
  }
  bytes = bytes.subspan(size);
  return number;
}

}  // namespace ringfeed::sources
