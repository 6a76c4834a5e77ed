// The CPU time of one sample, from a file's bytes or what the cache keeps of it to its tensor: image_bench FOLDER

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "image/pipeline.hpp"
#include "image/raster.hpp"

namespace {

using namespace ringfeed;

struct Image {
  std::string file;
  std::shared_ptr<const image::EntryPoints> points;
  std::unique_ptr<const image::Raster> raster;

  std::unique_ptr<image::Decoder> open() const { return image::open_image(file, spec::max_image_pixels); }
};

std::vector<Image> read_images(const std::filesystem::path& folder) {
  const std::set<std::filesystem::path> extensions{".jpg", ".jpeg", ".JPG", ".JPEG", ".png", ".webp", ".bmp"};
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (extensions.contains(entry.path().extension())) paths.insert(entry.path());
  }
  std::vector<Image> images;
  for (const auto& path : paths) {
    Image& image = images.emplace_back(Image{(std::ostringstream() << std::ifstream(path).rdbuf()).str()});
    const auto decoder = image.open();
    image.points = decoder->learn_entry_points();
    image.raster = std::make_unique<const image::Raster>(*decoder);
  }
  return images;
}

enum class From { file, file_learning, entry_points, pixels };

void add(const std::string& name, const std::vector<Image>& images, const std::vector<Transform>& steps, From from) {
  const auto measure = [&images, from, pipeline = image::Pipeline(steps, {})](benchmark::State& state) {
    std::vector<std::byte> out(pipeline.fixed_outputs()->front().bytes());
    for (std::uint64_t position = 0; [[maybe_unused]] const auto iteration : state) {
      const spec::Random random(0, 0, spec::Purpose::augmentation, position);
      const Image& image = images[position++ % images.size()];
      const auto decoder = from == From::pixels ? image.raster->open() : image.open();
      if (from == From::file_learning) decoder->learn_entry_points();
      if (from == From::entry_points) decoder->use_entry_points(image.points);
      pipeline.plan(*decoder, random).render(*decoder, std::array{std::span(out)});
    }
  };
  // Whole passes, so that each file counts equally.
  benchmark::RegisterBenchmark(name.c_str(), measure)
      ->Iterations(5 * std::ssize(images))
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::vector<Image> images = argc == 2 ? read_images(argv[1]) : std::vector<Image>{};
  if (images.empty()) {
    fmt::print(stderr, "usage: image_bench FOLDER_OF_IMAGES\n");
    return 2;
  }
  const std::pair<const char*, std::vector<Transform>> recipes[] = {
      {"train", {random_resized_crop{224}, random_horizontal_flip{}}},
      {"evaluate",
       {resize{256}, center_crop{224}, to_tensor{}, normalize{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}}}},
      {"small", {resize{32}, center_crop{32}, random_horizontal_flip{}}}};
  for (const auto& [recipe, steps] : recipes) {
    for (const auto& [name, from] : {std::pair{"file", From::file},
                                     {"file_learning", From::file_learning},
                                     {"entry_points", From::entry_points},
                                     {"pixels", From::pixels}}) {
      add(fmt::format("{}/{}", recipe, name), images, steps, from);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}
