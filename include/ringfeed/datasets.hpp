#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "ringfeed/transforms.hpp"

namespace ringfeed {

/// Images under `root`, one subfolder per class, in torchvision's order. A sample is (image, label).
struct ImageFolder {
  std::string root;
  std::vector<Transform> transform;
  bool apply_exif_orientation = false;
};

/// Image files with one label each. A sample is (image, label).
struct Images {
  std::vector<std::string> paths;
  std::vector<std::int64_t> labels;
  std::vector<Transform> transform;
  bool apply_exif_orientation = false;
};

/// A dataset declared in the daemon's config file.
struct Named {
  std::string name;
};

using Dataset = std::variant<ImageFolder, Images, Named>;

/// What an image folder holds. A label is a position in `classes`.
struct Listing {
  std::vector<std::string> classes;
  std::vector<std::string> paths;
  std::vector<std::int64_t> labels;
};

}  // namespace ringfeed
