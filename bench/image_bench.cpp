// The CPU time of one sample, from a file's bytes to its tensor: image_bench FOLDER_OF_JPEGS

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "image/pipeline.hpp"

namespace {

using namespace ringfeed;
using Files = std::vector<std::vector<char>>;

Files read_jpegs(const std::filesystem::path& folder) {
  const std::set<std::filesystem::path> extensions{".jpg", ".jpeg", ".JPG", ".JPEG"};
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (extensions.contains(entry.path().extension())) paths.insert(entry.path());
  }
  Files files;
  for (const auto& path : paths) {
    std::ifstream stream(path, std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>());
  }
  return files;
}

void add(const char* name, const Files& files, const std::vector<Transform>& steps) {
  const auto measure = [&files, pipeline = image::Pipeline(steps, {})](benchmark::State& state) {
    std::vector<std::byte> out(pipeline.fixed_outputs()->front().bytes());
    for (std::uint64_t position = 0; [[maybe_unused]] const auto iteration : state) {
      const spec::Random random(0, 0, spec::Purpose::augmentation, position);
      const auto decoder = pipeline.open(std::as_bytes(std::span(files[position++ % files.size()])));
      pipeline.plan(*decoder, random).render(*decoder, std::array{std::span(out)});
    }
  };
  // Whole passes, so that each file counts equally.
  benchmark::RegisterBenchmark(name, measure)->Iterations(5 * std::ssize(files))->Unit(benchmark::kMicrosecond);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const Files files = argc == 2 ? read_jpegs(argv[1]) : Files{};
  if (files.empty()) {
    fmt::print(stderr, "usage: image_bench FOLDER_OF_JPEGS\n");
    return 2;
  }
  add("train", files, {random_resized_crop{224}, random_horizontal_flip{}});
  add("evaluate", files,
      {resize{256}, center_crop{224}, to_tensor{}, normalize{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}}});
  benchmark::RunSpecifiedBenchmarks();
}
