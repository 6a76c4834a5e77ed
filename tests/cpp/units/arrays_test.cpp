// Array files, whole and damaged. Under the sanitizers this also shows that no damage leads a parser astray.

#include <fmt/format.h>

#include <array>
#include <map>
#include <random>
#include <string>
#include <thread>

#include "../support/checks.hpp"
#include "../support/scratch.hpp"
#include "collector.hpp"
#include "ringfeed/error.hpp"
#include "sources/library.hpp"

namespace ringfeed::test {
namespace {

using namespace std::string_literals;
using Files = std::map<std::string, std::string>;

/// Each store holds the bytes of `values` in 2 rows of 3.
constexpr const char* values = "abcdef";

std::string little_endian(char number) { return number + std::string(7, '\0'); }

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(std::string(digits.substr(at, 2)), nullptr, 16));
  return bytes;
}

Files zarr2(const char* compressor, std::string_view chunk) {
  return {{"x/.zarray", fmt::format(R"({{"zarr_format":2,"shape":[2,3],"chunks":[2,3],"dtype":"|u1","order":"C",)"
                                    R"("fill_value":0,"compressor":{{"id":"{}"}}}})",
                                    compressor)},
          {"x/0.0", from_hex(chunk)}};
}

std::vector<Files> stores() {
  return {
      {{"x", "\x93NUMPY\1\0\x33\0{'descr':'|u1','fortran_order':True,'shape':(2,3)}\nadbecf"s}},
      {{"x", "\0\0\x08\2\0\0\0\2\0\0\0\3abcdef"s}},
      {{"x", from_hex("1f8b08000000000002036360e0606260600061e6c4a4e494d4340083da462f12000000")}},
      {{"x/attributes.json", R"({"dimensions":[3,2],"blockSize":[4,2],"dataType":"uint8","compressionType":"raw"})"},
       {"x/0/0", "\0\0\0\2\0\0\0\3\0\0\0\2abcdef"s}},
      {{"x/zarr.json",
        R"({"zarr_format":3,"node_type":"array","shape":[2,3],"data_type":"uint8","fill_value":0,)"
        R"("chunk_key_encoding":"v2","chunk_grid":{"name":"regular","configuration":{"chunk_shape":[4,3]}},)"
        R"("codecs":[{"name":"sharding_indexed","configuration":{"chunk_shape":[2,3],"index_codecs":["bytes"],)"
        R"("codecs":[{"name":"transpose","configuration":{"order":[1,0]}},"bytes"]}}]})"},
       {"x/0.0", "adbecf" + little_endian(0) + little_endian(6) + std::string(16, '\xff')}},
      zarr2("zlib", "78014b4c4a4e494d0300081e0256"),
      zarr2("zstd", "28b52ffd2006310000616263646566"),
      zarr2("blosc", "02013301060000000600000016000000616263646566"),
      zarr2("bz2", "425a6831314159265359a0f54fb900000001003f00200021800c03272ee2ee48a70a12141ea9f720"),
      zarr2("lzma",
            "fd377a585a000004e6d6b446020021010c0000008f98419c010005616263646566000000f400a745859f8ed000"
            "011e06c12fa41d1fb6f37d010000000004595a"),
  };
}

/// The bytes of a sample, unless it is huge.
std::string read_sample(const sources::Source& source, std::int64_t index) {
  if (source.type_of(index, Collector().random(0), {})[0].bytes() > 1 << 16) return {};
  sources::Claims claims;
  source.claim({&index, 1}, claims);
  return Collector::read(source, index);
}

/// The first and the last row.
std::string read_rows(const Scratch& scratch, const Files& files) {
  for (const auto& [name, content] : files) {
    std::filesystem::remove(scratch.path(name));  // Overwriting would wait for the disk.
    scratch.write(name, content);
  }
  cache::Cache cache(1 << 16);
  sources::Library library({}, cache);
  const auto source = library.open(Arrays{.paths = {scratch.path("x")}});
  return read_sample(*source, 0) + read_sample(*source, source->size() - 1);
}

void mutate(std::string& content, std::mt19937& random) {
  const auto at = random() % content.size();
  const auto kind = random() % 4;
  if (kind == 0) content[at] = static_cast<char>(random());
  if (kind == 1) content[at] = "0123456789-\xff"[random() % 12];
  if (kind == 2) content.insert(at, random() % 20 + 1, '9');
  if (kind == 3) content.resize(at);
}

TEST(ArrayFiles, EveryFormatGivesTheSameRows) {
  for (const auto& files : stores()) EXPECT_EQ(read_rows(Scratch(), files), values) << files.begin()->second;
}

TEST(ArrayFiles, DamageGivesRowsOrAnErrorThatNamesTheFile) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const auto& files : stores()) {
    const Scratch scratch;
    int refused = 0;
    for (int round = 0; round < 600; ++round) {
      auto damaged = files;
      mutate(std::next(damaged.begin(), round % std::ssize(damaged))->second, random);
      try {
        read_rows(scratch, damaged);
      } catch (const Error& error) {
        EXPECT_TRUE(std::string_view(error.what()).contains("/x")) << error.what();
        ++refused;
      }
    }
    EXPECT_GT(refused, 150) << files.begin()->second;
  }
}

TEST(Patches, ThreadsShareChunksWhileTheCacheEvictsThemAndEpochsStart) {
  const Scratch scratch;
  scratch.write(".zarray", R"({"zarr_format":2,"shape":[26],"chunks":[2],"dtype":"|u1","order":"C"})");
  const std::string letters = "abcdefghijklmnopqrstuvwxyz";
  for (std::size_t chunk = 0; chunk < 13; ++chunk) scratch.write(std::to_string(chunk), letters.substr(2 * chunk, 2));
  cache::Cache cache(4000);
  sources::Library library({}, cache);
  const auto source = library.open(Patches{.paths = {scratch.root()}, .shape = {5}, .stride = {1}});
  ASSERT_EQ(source->size(), 22);

  const auto work = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 500; ++round) {
      const auto index = random() % 22;
      if (index == 0) library.recheck_files();
      EXPECT_EQ(read_sample(*source, static_cast<std::int64_t>(index)), letters.substr(index, 5));
    }
  };
  const std::array threads{std::jthread(work, 1), std::jthread(work, 2), std::jthread(work, 3)};
}

}  // namespace
}  // namespace ringfeed::test
