// The JSON metadata of Zarr v2, Zarr v3 and N5. No tree is copied or printed: both recurse as deep as a file nests.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "ringfeed/error.hpp"
#include "sources/elements.hpp"
#include "sources/file.hpp"
#include "sources/layout.hpp"

namespace ringfeed::sources {
namespace {

using Json = nlohmann::json;

constexpr std::size_t max_metadata_bytes = 16 << 20;
constexpr std::size_t max_codecs = 8;
constexpr std::size_t max_shard_chunks = 1 << 24;

[[noreturn]] void refuse(std::string_view what, std::string_view name) {
  throw UnsupportedError(fmt::format("the {} \"{:.60}\" is not supported", what, name));
}

[[noreturn]] void invalid(std::string_view key) { throw DataError(fmt::format("its metadata has no valid {}", key)); }

/// Null if there is no such member.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text(const Json& object, const char* key, const char* otherwise = nullptr) {
  const auto& value = member(object, key);
  if (value.is_null() && otherwise != nullptr) return otherwise;
  if (!value.is_string()) invalid(key);
  return value.get<std::string>();
}

/// Whether a member is `yes` rather than `no`.
bool either(const Json& object, const char* key, const char* yes, const char* no, const char* otherwise = nullptr) {
  const auto value = text(object, key, otherwise);
  if (value != yes && value != no) refuse(key, value);
  return value == yes;
}

std::vector<std::int64_t> numbers(const Json& object, const char* key) {
  const auto& list = member(object, key);
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), [](auto& one) { return one.is_number_integer(); }))
    invalid(key);
  return list.get<std::vector<std::int64_t>>();
}

/// Zarr v3 gives a codec, grid or type as a name with a configuration, or as the bare name.
std::string name_of(const Json& extension) {
  return extension.is_string() ? extension.get<std::string>() : text(extension, "name");
}
const Json& settings_of(const Json& extension) { return member(extension, "configuration"); }

DType dtype_from(const std::string& name) {
  const auto dtype = dtype_named(name);
  if (!dtype) refuse("dtype", name);
  return *dtype;
}

Codec codec_from(std::string_view name, const Json& settings) {
  const auto bare = name.substr(name.starts_with("numcodecs.") ? name.find('.') + 1 : 0);
  if (bare == "gzip") return member(settings, "useZlib") == true ? Codec::zlib : Codec::gzip;
  if (bare == "zlib") return Codec::zlib;
  if (bare == "zstd") return Codec::zstd;
  if (bare == "blosc") return Codec::blosc;
  if (bare == "bz2" || bare == "bzip2") return Codec::bzip2;
  if (bare == "xz") return Codec::xz;
  // Format 1 is the xz container.
  if (const auto& format = member(settings, "format"); bare == "lzma" && (format.is_null() || format == 1))
    return Codec::xz;
  if (bare == "crc32c" && text(settings, "location", "end") == "end") return Codec::crc32c;
  refuse("codec", name);
}

void parse_real(const Json& value, DType dtype, std::byte* out) {
  const auto store = [&](DType from, auto number) {
    converter(from, dtype)(reinterpret_cast<const std::byte*>(&number), out, 1);
  };
  if (value.is_boolean()) return store(DType::boolean, value.get<bool>());
  if (value.is_number_unsigned()) return store(DType::uint64, value.get<std::uint64_t>());
  if (value.is_number_integer()) return store(DType::int64, value.get<std::int64_t>());
  if (value.is_number()) return store(DType::float64, value.get<double>());
  if (!value.is_string() || kind_of(dtype) != 'f') invalid("fill_value");

  using Limits = std::numeric_limits<double>;
  const auto word = value.get<std::string>();
  if (word == "NaN") return store(DType::float64, Limits::quiet_NaN());
  if (word == "Infinity") return store(DType::float64, Limits::infinity());
  if (word == "-Infinity") return store(DType::float64, -Limits::infinity());
  std::uint64_t bits = 0;
  const auto* end = word.data() + word.size();
  if (!word.starts_with("0x") || word.size() != 2 + 2 * size_of(dtype) ||
      std::from_chars(word.data() + 2, end, bits, 16).ptr != end) {
    invalid("fill_value");
  }
  converter(DType::uint64, *dtype_of('u', size_of(dtype)))(reinterpret_cast<const std::byte*>(&bits), out, 1);
}

void parse_fill(const Json& metadata, Layout& layout) {
  const auto& value = member(metadata, "fill_value");
  if (value.is_null()) return;
  if (kind_of(layout.dtype) != 'c') return parse_real(value, layout.dtype, layout.fill.data());
  const auto part = *dtype_of('f', size_of(layout.dtype) / 2);
  if (!value.is_array() || value.size() != 2) return parse_real(value, part, layout.fill.data());
  parse_real(value[0], part, layout.fill.data());
  parse_real(value[1], part, &layout.fill[size_of(part)]);
}

void parse_n5(const Json& metadata, Layout& layout) {
  if (!metadata.contains("dimensions")) throw DataError("it is an N5 group. Name one of the arrays in it");
  const auto reversed = [&](const char* key) {
    auto extents = numbers(metadata, key);
    std::ranges::reverse(extents);
    return extents;
  };
  layout.format = Layout::Format::n5;
  layout.dtype = dtype_from(text(metadata, "dataType"));
  layout.big_endian = true;
  layout.set_shape(reversed("dimensions"));
  layout.set_chunk(reversed("blockSize"));
  const auto& compression = member(metadata, "compression");
  const auto name = compression.is_null() ? text(metadata, "compressionType") : text(compression, "type");
  if (name != "raw") layout.codecs.push_back(codec_from(name, compression));
}

void parse_zarr2(const Json& metadata, Layout& layout) {
  if (member(metadata, "zarr_format") != 2) invalid("zarr_format");
  if (member(metadata, "dtype").is_array()) throw UnsupportedError("a structured dtype is not supported");
  layout.set_dtype(text(metadata, "dtype"));
  layout.set_shape(numbers(metadata, "shape"));
  layout.set_chunk(numbers(metadata, "chunks"));
  if (either(metadata, "order", "F", "C")) layout.set_fortran_order();
  layout.separator = either(metadata, "dimension_separator", "/", ".", ".") ? '/' : '.';
  for (const auto& filter : member(metadata, "filters"))
    layout.codecs.push_back(codec_from(text(filter, "id"), filter));
  if (const auto& compressor = member(metadata, "compressor"); !compressor.is_null()) {
    layout.codecs.push_back(codec_from(text(compressor, "id"), compressor));
  }
  parse_fill(metadata, layout);
}

void transpose(const Json& settings, Layout& layout) {
  const auto permutation = numbers(settings, "order");
  if (!std::ranges::is_permutation(permutation, std::span(c_order).first(layout.axes))) invalid("transpose order");
  const auto before = layout.order;
  for (std::size_t i = 0; i < layout.axes; ++i) layout.order[i] = before[static_cast<std::size_t>(permutation[i])];
}

/// Any number of transposes, then "bytes", then any number of codecs from bytes to bytes.
void parse_codecs(const Json& codecs, Layout& layout) {
  bool is_bytes = false;
  for (const auto& codec : codecs) {
    const auto name = name_of(codec);
    if (name == "sharding_indexed")
      throw UnsupportedError("the codec \"sharding_indexed\" is supported only as the one outermost codec");
    if (is_bytes) {
      layout.codecs.push_back(codec_from(name, settings_of(codec)));
    } else if (name == "transpose") {
      transpose(settings_of(codec), layout);
    } else if (name == "bytes") {
      layout.big_endian = either(settings_of(codec), "endian", "big", "little", "little");
      is_bytes = true;
    } else {
      refuse("codec", name);
    }
  }
  if (!is_bytes || !codecs.is_array()) invalid("codecs");
}

void parse_sharding(const Json& settings, const std::vector<std::int64_t>& shard_shape, Layout& layout) {
  layout.set_chunk(numbers(settings, "chunk_shape"));
  parse_codecs(member(settings, "codecs"), layout);

  auto chunks = checked_extents("shard shape", shard_shape, layout.axes, std::numeric_limits<std::int64_t>::max());
  for (std::size_t axis = 0; axis < layout.axes; ++axis) {
    if (chunks[axis] % layout.chunk[axis] != 0) throw DataError("its chunk shape does not divide its shard shape");
    chunks[axis] /= layout.chunk[axis];
  }
  Layout index;
  for (const auto& codec : member(settings, "index_codecs")) {
    if (const auto name = name_of(codec); name != "bytes" && name != "crc32c") refuse("shard index codec", name);
  }
  parse_codecs(member(settings, "index_codecs"), index);
  layout.sharding = {
      .chunks = checked_extents("shard index", std::span(chunks).first(layout.axes), layout.axes, max_shard_chunks),
      .index_at_start = either(settings, "index_location", "start", "end", "end"),
      .index_big_endian = index.big_endian,
      .index_codecs = std::move(index.codecs)};
}

void parse_zarr3(const Json& metadata, Layout& layout) {
  if (member(metadata, "zarr_format") != 3) invalid("zarr_format");
  if (either(metadata, "node_type", "group", "array"))
    throw DataError("it is a Zarr group. Name one of the arrays in it");
  constexpr std::array<std::string_view, 11> known{
      "zarr_format",        "node_type",  "shape",  "data_type",  "chunk_grid",
      "chunk_key_encoding", "fill_value", "codecs", "attributes", "storage_transformers",
      "dimension_names"};
  for (const auto& item : metadata.items()) {
    if (std::ranges::count(known, item.key()) == 0 && member(item.value(), "must_understand") != false)
      refuse("extension", item.key());
  }
  if (const auto& transformers = member(metadata, "storage_transformers"); !transformers.empty()) {
    refuse("storage transformer", name_of(transformers.front()));
  }
  layout.dtype = dtype_from(name_of(member(metadata, "data_type")));
  layout.set_shape(numbers(metadata, "shape"));
  parse_fill(metadata, layout);

  const auto& keys = member(metadata, "chunk_key_encoding");
  const auto encoding = name_of(keys);
  if (encoding != "default" && encoding != "v2") refuse("chunk key encoding", encoding);
  layout.separator = either(settings_of(keys), "separator", "/", ".", encoding == "v2" ? "." : "/") ? '/' : '.';
  if (encoding == "default") layout.key_prefix = {'c', layout.separator};

  const auto& grid = member(metadata, "chunk_grid");
  if (name_of(grid) != "regular") refuse("chunk grid", name_of(grid));
  const auto file_shape = numbers(settings_of(grid), "chunk_shape");
  const auto& codecs = member(metadata, "codecs");
  if (codecs.size() == 1 && name_of(codecs.front()) == "sharding_indexed") {
    return parse_sharding(settings_of(codecs.front()), file_shape, layout);
  }
  layout.set_chunk(file_shape);
  parse_codecs(codecs, layout);
}

}  // namespace

Layout read_directory_layout(const std::string& path) {
  using Parser = std::pair<const char*, void (*)(const Json&, Layout&)>;
  for (const auto& [name, parse] :
       {Parser{"zarr.json", parse_zarr3}, Parser{".zarray", parse_zarr2}, Parser{"attributes.json", parse_n5}}) {
    const auto file = File::open_if_present(fmt::format("{}/{}", path, name));
    if (!file) continue;
    if (file->size() > max_metadata_bytes)
      throw DataError(fmt::format("its {} has more than {} bytes", name, max_metadata_bytes));
    Layout layout{.format = Layout::Format::zarr, .path = path, .metadata = std::string(file->size(), '\0')};
    file->read(0, std::as_writable_bytes(std::span(layout.metadata)));
    const auto metadata = Json::parse(layout.metadata, nullptr, false);
    if (!metadata.is_object()) throw DataError(fmt::format("its {} is not a valid JSON object", name));
    parse(metadata, layout);
    if (layout.codecs.size() > max_codecs)
      throw UnsupportedError(fmt::format("it has more than {} codecs", max_codecs));
    return layout;
  }
  throw DataError("it has no zarr.json, .zarray or attributes.json. If it is a group, name one of the arrays in it");
}

}  // namespace ringfeed::sources
