// libFuzzer's entry points. RINGFEED_FUZZ_TARGET names the target, and RINGFEED_FUZZ_SEEDS a folder for its seeds.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <ranges>

#include "target.hpp"

namespace ringfeed::fuzz {
namespace {

constexpr std::size_t most_seed_bytes = 8 << 10;

const Target& chosen() {
  static const Target* const target = [] {
    const std::array all{&messages, &npy_idx, &n5_zarr, &tar, &bmp_png, &jpeg};
    const char* name = std::getenv("RINGFEED_FUZZ_TARGET");
    const auto found = std::ranges::find(all, std::string_view(name != nullptr ? name : ""), &Target::name);
    if (found != all.end()) return *found;
    fmt::print(stderr, "RINGFEED_FUZZ_TARGET must be one of: {}\n",
               fmt::join(all | std::views::transform(&Target::name) | std::ranges::to<std::vector>(), ", "));
    std::exit(2);
  }();
  return *target;
}

}  // namespace

void check(bool holds, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: the check has failed\n", where.file_name(), where.line());
  std::abort();
}

std::string path_of(const wire::Blob& blob) { return fmt::format("/proc/self/fd/{}", blob.fd().get()); }

std::vector<std::filesystem::path> public_files(std::initializer_list<std::string_view> endings) {
  std::vector<std::filesystem::path> paths;
  const char* root = std::getenv("RINGFEED_TEST_DATA");
  if (root == nullptr) return paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    const auto fits = [&](std::string_view ending) { return entry.path().native().ends_with(ending); };
    if (std::ranges::any_of(endings, fits) && entry.is_regular_file() && entry.file_size() <= most_seed_bytes)
      paths.push_back(entry);
  }
  std::ranges::sort(paths);
  return paths;
}

std::string content_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const Target& target = chosen();
  const char* folder = std::getenv("RINGFEED_FUZZ_SEEDS");
  if (folder == nullptr) return 0;
  std::filesystem::create_directories(folder);
  for (const auto& [number, seed] : std::views::enumerate(target.seeds())) {
    std::ofstream(fmt::format("{}/seed-{}", folder, number), std::ios::binary) << seed.substr(0, most_seed_bytes);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) succeeds([&] { chosen().run({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

}  // namespace ringfeed::fuzz
