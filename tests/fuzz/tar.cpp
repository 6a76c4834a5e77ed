// Tar archives, and the grouping of their members into samples.

#include <fmt/format.h>

#include <numeric>

#include "sources/shard_index.hpp"
#include "target.hpp"

namespace ringfeed::fuzz {
namespace {

constexpr std::size_t block_bytes = 512;
constexpr std::size_t checksum_at = 148;
constexpr std::string_view no_checksum = "        ";

/// Few mutations would get past a header's checksum, so one that is left blank is filled in.
std::string with_checksums(std::string archive) {
  for (std::size_t at = 0; at + block_bytes <= archive.size(); at += block_bytes) {
    if (archive.compare(at + checksum_at, no_checksum.size(), no_checksum) != 0) continue;
    const auto* block = reinterpret_cast<const unsigned char*>(&archive[at]);
    const auto sum = std::accumulate(block, block + block_bytes, 0);
    archive.replace(at + checksum_at, no_checksum.size(), fmt::format("{:07o} ", sum));
  }
  return archive;
}

void read_tar(std::string_view input) {
  const auto blob = wire::Blob::copy_of(with_checksums(std::string(input)));
  const auto shard = sources::read_shard(path_of(blob));
  check(shard.images.size() == shard.labels.size());
  for (const auto& image : shard.images) {
    check(image.offset > 0 && image.size >= 0 && std::cmp_less_equal(image.offset + image.size, input.size()));
  }
}

std::string member(std::string_view name, char type, std::string data, std::string_view prefix = "") {
  std::string header(block_bytes, '\0');
  const auto set = [&](std::size_t at, std::string_view field) { header.replace(at, field.size(), field); };
  set(0, name);
  set(124, fmt::format("{:011o}", data.size()));
  set(checksum_at, std::string(no_checksum) + type);
  set(257, "ustar");
  set(345, prefix);
  data.resize((data.size() + block_bytes - 1) / block_bytes * block_bytes);
  return header + data;
}

Seeds tars() {
  const auto end = member("a.cls", '0', " 12\n") + std::string(block_bytes, '\0');
  return {member("a.jpg", '0', "") + end, member("b", '5', "") + member("c.txt", '7', "", "b") + end,
          member("", 'L', "a.PNG") + member("b", '\0', "") + end,
          member("", 'x', "14 path=a.bmp\n9 size=1\n") + member("b", '0', "c") + end,
          member("__meta__/a.b", '0', "") + member("", 'g', "") + member("a.webp", '0', "") + end};
}

}  // namespace

constexpr Target tar{"tar", read_tar, tars};

}  // namespace ringfeed::fuzz
