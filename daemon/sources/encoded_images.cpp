#include "sources/encoded_images.hpp"

#include <optional>
#include <utility>

#include "image/raster.hpp"

namespace ringfeed::sources {
namespace {

using cache::Kind;
using SharedRaster = std::shared_ptr<const image::Raster>;

/// Entry points take less than one byte for this many of their file's.
constexpr std::size_t file_bytes_per_point_byte = 64;

/// A file's change time also moves with its owner and mode, so what the daemon may no longer read is not found.
cache::Key key_of(const FileStamp& stamp, std::int64_t offset) {
  return {{stamp.device, stamp.inode, static_cast<std::uint64_t>(offset)},
          {static_cast<std::uint64_t>(stamp.size), stamp.modified_ns, stamp.changed_ns}};
}

/// Lets the decoder use the file's entry points, and offers the cache what it lacks. Returns the whole image if that
/// has been decoded for the cache, which uses up the decoder.
///
/// A file with entry points gives those at its first sight, and its pixels at the second. So the first epoch is hardly
/// slower for the cache, and no image is decoded whole only to make way for the entry points of those after it.
SharedRaster consult_cache(image::Decoder& decoder, const FileContent& file, cache::Want want) {
  const auto key = key_of(file.stamp(), file.offset());
  const auto known = file.stamp().settled ? want.find(Kind::entry_points, key) : nullptr;
  ++(known ? want.interest->from_entry_points : want.interest->from_scratch);
  if (!file.stamp().settled) return nullptr;

  if (known) {
    decoder.use_entry_points(std::static_pointer_cast<const image::EntryPoints>(known));
  } else if (!want.would_keep(Kind::entry_points, file.bytes().size() / file_bytes_per_point_byte)) {
    return nullptr;
  } else if (auto points = decoder.learn_entry_points()) {
    want.keep(Kind::entry_points, key, points->size_in_bytes(), [&] { return points; });
    return nullptr;
  }
  const auto bytes = image::Raster::size_for(decoder);
  return std::static_pointer_cast<const image::Raster>(
      want.keep(Kind::pixels, key, bytes, [&] { return std::make_shared<const image::Raster>(decoder); }));
}

}  // namespace

/// An image's cached pixels, or else its file.
struct EncodedImages::Loaded {
  FileStamp stamp;
  SharedRaster raster;
  std::optional<FileContent> file;

  std::unique_ptr<image::Decoder> open(const image::Pipeline& pipeline) const {
    return raster ? raster->open() : pipeline.open(file->bytes());
  }
};

std::shared_ptr<const EncodedImages::Loaded> EncodedImages::obtain(std::int64_t index, cache::Want want) const {
  if (want.interest != nullptr) {
    const auto [stamp, offset] = locate(index);
    if (const auto pixels = stamp.settled ? want.find(Kind::pixels, key_of(stamp, offset)) : nullptr)
      return std::make_shared<const Loaded>(Loaded{stamp, std::static_pointer_cast<const image::Raster>(pixels)});
  }
  auto file = load(index);
  return std::make_shared<const Loaded>(Loaded{file.stamp(), nullptr, std::move(file)});
}

Fetched EncodedImages::fetch(std::int64_t index, cache::Want want) const {
  const auto loaded = obtain(index, want);
  return {loaded, loaded->file ? loaded->file->bytes().size() : 0};
}

image::Plan EncodedImages::plan_of(std::int64_t index, spec::Random random, cache::Want want) const {
  const auto loaded = obtain(index, want);
  return pipeline().plan(*loaded->open(pipeline()), random);
}

void EncodedImages::read_one(Request request, Reading& reading) const {
  const auto want = reading.want(request.sample);
  auto loaded = std::static_pointer_cast<const Loaded>(reading.take_fetched(request.sample));
  if (!loaded) loaded = obtain(request.index, want);
  const auto decoder = loaded->open(pipeline());
  const auto plan = pipeline().plan(*decoder, reading.random(request.sample));
  const auto out = place(plan, request, reading);

  SharedRaster whole;
  if (loaded->raster) {
    ++want.interest->from_pixels;
  } else if (want.interest != nullptr) {
    whole = consult_cache(*decoder, *loaded->file, want);
  } else if (pipeline().options().whole) {
    whole = std::make_shared<const image::Raster>(*decoder);
  }
  whole ? plan.render(*whole->open(), out) : plan.render(*decoder, out);
  reading.vouch(request.sample, loaded->stamp);
}

}  // namespace ringfeed::sources
