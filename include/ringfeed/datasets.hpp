#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ringfeed/dtype.hpp"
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

/// The rows of .npy files, IDX files, or Zarr or N5 arrays. A sample has one field per path.
struct Arrays {
  std::vector<std::string> paths;
  std::vector<std::optional<DType>> dtype;  ///< What to convert to: one for all paths, or one for each.
};

/// The same box from each of several arrays. A sample has one field per path.
struct Patches {
  std::vector<std::string> paths;
  std::vector<std::int64_t> shape;          ///< Covers the trailing axes. Those before them are taken whole.
  std::vector<std::int64_t> stride;         ///< Of a C-ordered grid that ends flush with each edge. Default: `shape`.
  std::vector<std::int64_t> origins;        ///< In place of a grid: each patch's first corner, one after the other.
  std::vector<std::optional<DType>> dtype;  ///< As for Arrays.
};

/// A dataset declared in the daemon's config file.
struct Named {
  std::string name;
};

/// Samples that the trainer fetches itself. Batches hold their indices, and no fields.
struct Indices {
  std::int64_t size = 0;
  std::vector<std::int64_t> labels;  ///< For Balanced: one per sample.
  std::string fingerprint;           ///< Any text that tells this data from other data of the same size.
};

struct Concat;
struct Subset;
using Dataset = std::variant<ImageFolder, Images, Arrays, Patches, Named, Indices, Concat, Subset>;

/// Datasets laid end to end.
struct Concat {
  std::vector<Dataset> datasets;
};

/// The samples at `indices` of one dataset, or of several laid end to end.
struct Subset {
  std::vector<Dataset> datasets;
  std::vector<std::int64_t> indices;
};

/// What an image folder holds. A label is a position in `classes`.
struct Listing {
  std::vector<std::string> classes;
  std::vector<std::string> paths;
  std::vector<std::int64_t> labels;
};

}  // namespace ringfeed
