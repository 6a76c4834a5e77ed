#include "spec/paths.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "spec/overloaded.hpp"

namespace ringfeed::spec {
namespace {

template <class T>
concept HasPaths = requires(T dataset) { dataset.paths; };

}  // namespace

Format format_of(const char* path) {
  static constexpr std::array decoded{".jpg", ".jpeg", ".png", ".bmp", ".webp"};
  static constexpr std::array undecoded{".ppm", ".pgm", ".tif", ".tiff"};
  const char* dot = std::strrchr(path, '.');
  const auto matches = [&](const char* suffix) { return dot != nullptr && ::strcasecmp(dot, suffix) == 0; };
  if (std::ranges::any_of(decoded, matches)) return Format::decoded;
  return std::ranges::any_of(undecoded, matches) ? Format::undecoded : Format::unlisted;
}

std::string literal_pattern(const std::string& path) {
  std::string pattern;
  for (const char letter : path) {
    if (std::string_view("\\*?[]{}").contains(letter)) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

void anchor(std::string& path, const std::filesystem::path& base) {
  if (path.starts_with('/')) return;
  const char* home = path == "~" || path.starts_with("~/") ? std::getenv("HOME") : nullptr;
  path = home != nullptr ? home + path.substr(1) : base.native() + '/' + path;
}

void anchor(Dataset& dataset, const std::filesystem::path& base) {
  std::visit(Overloaded{[&](ImageFolder& folder) { anchor(folder.root, base); },
                        [&](HasPaths auto& files) {
                          for (auto& path : files.paths) anchor(path, base);
                        },
                        [&](Shards& shards) {
                          for (auto& pattern : shards.pattern) anchor(pattern, literal_pattern(base));
                        },
                        [](RawImages&) {}, [](Named&) {}, [](Indices&) {},
                        [&](auto& parts) {
                          for (auto& part : parts.datasets) anchor(part, base);
                        }},
             dataset);
}

}  // namespace ringfeed::spec
