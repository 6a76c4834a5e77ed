#include "sources/raw_images.hpp"

#include <fmt/format.h>

#include "sources/image_source.hpp"
#include "spec/fingerprint.hpp"

namespace ringfeed::sources {
namespace {

class InMemory : public ImageSource {
 public:
  explicit InMemory(RawImages images)
      : ImageSource(image::Pipeline(images.transform, {.channels = images.channels})),
        images_(std::move(images)),
        title_(fmt::format("{} x {} x {} pixels in memory", images_.channels, images_.height, images_.width)),
        fingerprint_(spec::Fingerprint()
                         .add(fmt::format("{} {}", images_.height, images_.width))
                         .add(std::as_bytes(std::span(images_.pixels)))
                         .add(std::as_bytes(std::span(images_.labels)))
                         .str()) {}

  std::int64_t size() const override { return std::ssize(images_.labels); }
  std::string fingerprint() const override { return fingerprint_; }
  std::span<const std::int64_t> labels() const override { return images_.labels; }
  std::string title() const override { return title_; }
  bool is_current() const override { return true; }
  std::string name_of(std::int64_t index) const override { return fmt::format("image {}", index); }
  bool is_unchanged(std::int64_t, const FileStamp&) const override { return true; }

 private:
  image::Plan plan_of(std::int64_t index, spec::Random random, cache::Want) const override {
    return pipeline().plan(planes_of(index), random);
  }

  void read_one(Request request, Reading& reading) const override {
    const auto plan = plan_of(request.index, reading.random(request.sample), {});
    plan.render(planes_of(request.index), place(plan, request, reading));
  }

  image::Planes planes_of(std::int64_t index) const {
    image::Planes planes{
        images_.pixels.data(), static_cast<std::size_t>(images_.channels), {images_.height, images_.width}};
    planes.data += static_cast<std::size_t>(index) * planes.channels * planes.plane_size();
    return planes;
  }

  RawImages images_;
  std::string title_;
  std::string fingerprint_;
};

}  // namespace

std::shared_ptr<const Source> raw_images(RawImages images) { return std::make_shared<InMemory>(std::move(images)); }

}  // namespace ringfeed::sources
