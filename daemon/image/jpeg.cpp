#include <optional>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "image/jpeg_sequential.hpp"

namespace ringfeed::image {
namespace {

/// Our own Huffman stage gives up on whatever is odd. libjpeg then begins anew, so its word alone decides.
class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(Bytes file)
      : file_(file), library_(std::in_place, file), ours_(SequentialJpeg::takes(*library_)) {}

  Extent extent() const override { return library_->extent(); }

  Metadata metadata() const override { return library_->metadata(); }

  std::shared_ptr<const EntryPoints> learn_entry_points() override {
    attempt([&](const SequentialJpeg& sequential) {
      EntryPoints learned = sequential.learn_entry_points();
      if (learned.points.empty()) return;
      learned.file_hash = file_hash();
      points_ = std::make_shared<const EntryPoints>(std::move(learned));
    });
    return points_;
  }

  void use_entry_points(const std::shared_ptr<const EntryPoints>& points) override {
    if (points && points->file_hash == file_hash()) points_ = points;
  }

  Pixels decode(Box box, Scratch& scratch) override {
    // Decoding stops below the box, so it would miss a cut further down. Only a file with no end marker can have one.
    if (library_->body().rfind("\xff\xd9") == Bytes::npos) Decompressor(file_).read_to_end(scratch);
    Pixels pixels;
    attempt([&](SequentialJpeg& sequential) { pixels = sequential.decode(box, points_.get(), scratch); });
    return ours_ ? pixels : library_->decode(box, scratch);
  }

 private:
  std::uint64_t file_hash() const { return XXH3_64bits(file_.data(), file_.size()); }

  template <class Work>
  void attempt(Work work) {
    if (!ours_) return;
    try {
      if (!sequential_) sequential_.emplace(*library_);
      work(*sequential_);
    } catch (const DataError&) {
      give_up();
    } catch (const IrregularScan&) {
      give_up();
    }
  }

  void give_up() {
    ours_ = false;
    sequential_.reset();
    library_.emplace(file_);
  }

  Bytes file_;
  std::optional<Decompressor> library_;
  bool ours_;
  std::optional<SequentialJpeg> sequential_;
  std::shared_ptr<const EntryPoints> points_;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(Bytes file) { return std::make_unique<JpegDecoder>(file); }

}  // namespace ringfeed::image
