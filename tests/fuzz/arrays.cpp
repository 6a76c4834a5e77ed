// Arrays, from their metadata to their elements.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "../cpp/support/scratch.hpp"
#include "sources/array.hpp"
#include "sources/elements.hpp"
#include "target.hpp"

namespace ringfeed::fuzz {
namespace {

using namespace std::string_literals;
using sources::Layout;

constexpr std::array metadata_names{"zarr.json", ".zarray", "attributes.json"};
constexpr std::size_t cache_budget = 1 << 20;

bool is_small(const Layout& layout) {
  return std::cmp_less_equal(sources::volume(layout.axes, layout.chunk), 16 * most_elements) &&
         (!layout.sharding || sources::index_bytes(layout) <= most_elements);
}

/// Reads the first and the last corner, as they are and converted, and the last row.
void read_array(const std::string& path) {
  cache::Cache cache(cache_budget);
  sources::ChunkPool pool{cache};
  const sources::Array array(path, pool, false);
  const auto& layout = array.layout();
  if (!is_small(layout)) return;

  sources::Box first;
  sources::Box last;
  for (std::size_t axis = 0; axis < layout.axes; ++axis) {
    first.extent[axis] = last.extent[axis] = std::min<std::int64_t>(layout.shape[axis], layout.axes <= 3 ? 3 : 2);
    last.origin[axis] = layout.shape[axis] - last.extent[axis];
  }
  for (const auto& [box, dtype] : {std::pair{first, layout.dtype}, {last, DType::complex128}, {first, DType::int16}}) {
    if (sources::converter(layout.dtype, dtype) == nullptr) continue;
    std::vector<std::byte> out(static_cast<std::size_t>(sources::volume(layout.axes, box.extent)) * size_of(dtype));
    sources::Provenance provenance;
    succeeds([&] { array.read(box, dtype, out.data(), provenance); });
    succeeds([&] { array.warm(box); });
  }
  const auto row_bytes = layout.bytes_in(layout.shape) / static_cast<std::size_t>(layout.shape[0]);
  if (row_bytes > most_elements) return;
  std::vector<std::byte> row(row_bytes);
  array.read_rows(std::array{sources::Request{layout.shape[0] - 1}}, layout.dtype, row.data());
}

void read_flat_file(std::string_view file) { read_array(path_of(wire::Blob::copy_of(file))); }

Seeds flat_files() {
  Seeds seeds{"\0\0\x08\1\0\0\0\3xyz"s, "\0\0\x0b\2\0\0\0\2\0\0\0\2abcdefgh"s};
  for (const auto* fields :
       {"'<f4', 'fortran_order': False, 'shape': (2, 3)", "'|b1', 'fortran_order': False, 'shape': (5,)",
        "'>c8', 'fortran_order': True, 'shape': (2L, 1L, 2L)"}) {
    const auto header = fmt::format("{{'descr': {}, }}\n", fields);
    const auto rest = header + std::string(32, 'x');
    seeds.push_back("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + rest);
    seeds.push_back("\x93NUMPY\2\0"s + static_cast<char>(header.size()) + "\0\0\0"s + rest);
  }
  for (const auto& path : public_files({".npy", "ubyte.gz"})) seeds.push_back(content_of(path));
  return seeds;
}

/// An input is a byte that chooses the metadata's name, the metadata, a zero byte, and a chunk's file.
void read_store(std::string_view input) {
  static const test::Scratch scratch;
  const auto store = scratch.path("store");
  std::filesystem::remove_all(store);
  const auto* name = metadata_names[static_cast<unsigned char>(input[0]) % metadata_names.size()];
  input.remove_prefix(1);
  const auto end = std::min(input.find('\0'), input.size());
  scratch.write("store/"s + name, input.substr(0, end));
  const auto layout = sources::read_layout(store, 0);
  if (end < input.size())
    scratch.write(sources::file_of(layout, 0).substr(scratch.root().size()), input.substr(end + 1));
  read_array(store);
}

Seeds stores() {
  const auto zarr3 = [](std::string_view codecs) {
    return fmt::format(R"({{"zarr_format":3,"node_type":"array","shape":[3,3],"data_type":"float16",)"
                       R"("fill_value":"0x7e00","chunk_key_encoding":"default","chunk_grid":{{"name":"regular",)"
                       R"("configuration":{{"chunk_shape":[2,2]}}}},"codecs":[{}]}})",
                       codecs);
  };
  const auto entry = [](char offset) { return offset + std::string(7, '\0') + '\4' + std::string(7, '\0'); };
  Seeds seeds{'\0' + zarr3(R"({"name":"transpose","configuration":{"order":[1,0]}},"bytes")") + "\0elements"s,
              '\0' +
                  zarr3(R"({"name":"sharding_indexed","configuration":{"chunk_shape":[1,2],"codecs":["bytes"],)"
                        R"("index_codecs":["bytes"],"index_location":"end"}})") +
                  "\0elements"s + entry(4) + entry(0),
              "\1"s + R"({"zarr_format":2,"dtype":">i2","shape":[3,3],"chunks":[2,2],"order":"F","fill_value":7})" +
                  "\0elements"s,
              "\2"s + R"({"dimensions":[3,5],"blockSize":[2,3],"dataType":"uint16","compression":{"type":"raw"}})" +
                  "\0\0\0\0\2\0\0\0\2\0\0\0\2elements"s};
  for (std::size_t kind = 0; kind < metadata_names.size(); ++kind) {
    for (const auto& path : public_files({metadata_names[kind]})) {
      std::string chunk;
      succeeds([&] { chunk = content_of(sources::file_of(sources::read_layout(path.parent_path(), 0), 0)); });
      seeds.push_back(static_cast<char>(kind) + content_of(path) + '\0' + chunk);
    }
  }
  return seeds;
}

}  // namespace

constexpr Target npy_idx{"npy_idx", read_flat_file, flat_files};
constexpr Target n5_zarr{"n5_zarr", read_store, stores};

}  // namespace ringfeed::fuzz
