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

/// Uncompressed WebDataset tars, read by random access. A sample is (image, label), with the label from `.cls`.
struct Shards {
  std::vector<std::string> pattern;  ///< Paths, which may hold wildcards and braces: "train-{000..012}.tar".
  std::vector<Transform> transform;
  bool apply_exif_orientation = false;
};

/// Images of one size that are held in memory, with one label each. A sample is (image, label).
struct RawImages {
  std::vector<std::uint8_t> pixels;  ///< In C order, with the axes image, channel, row and column.
  int channels = 3;                  ///< 1 or 3.
  int height = 0;
  int width = 0;
  std::vector<std::int64_t> labels;
  std::vector<Transform> transform;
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
using Dataset = std::variant<ImageFolder, Images, Shards, RawImages, Arrays, Patches, Named, Indices, Concat, Subset>;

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
