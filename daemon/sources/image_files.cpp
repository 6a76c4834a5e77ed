#include "sources/image_files.hpp"

#include <algorithm>
#include <string_view>

#include "sources/encoded_images.hpp"
#include "spec/fingerprint.hpp"

namespace ringfeed::sources {
namespace {

/// The deepest directory that holds all of `paths`, with its last slash.
std::string common_directory(const std::vector<std::string>& paths) {
  std::string_view common = paths.empty() ? std::string_view() : paths.front();
  for (const auto& path : paths) {
    if (!path.starts_with(common)) common = {common.begin(), std::ranges::mismatch(common, path).in1};
  }
  return std::string(common.substr(0, common.rfind('/') + 1));
}

class ImageFiles : public EncodedImages {
 public:
  ImageFiles(std::shared_ptr<const FileIndex> index, image::Pipeline pipeline)
      : EncodedImages(std::move(pipeline)),
        index_(std::move(index)),
        directory_(common_directory(index_->listing.paths)) {
    spec::Fingerprint digest;
    for (const std::string_view path : index_->listing.paths) digest.add(path.substr(directory_.size()));
    fingerprint_ = digest.add(std::as_bytes(std::span(index_->listing.labels))).str();
  }

  std::int64_t size() const override { return std::ssize(index_->listing.paths); }
  std::string fingerprint() const override { return fingerprint_; }
  std::span<const std::int64_t> labels() const override { return index_->listing.labels; }
  std::span<const std::string> classes() const override { return index_->listing.classes; }
  std::string title() const override { return directory_; }
  bool is_current() const override { return index_->is_current(); }
  std::string name_of(std::int64_t index) const override { return path(index); }

  bool is_unchanged(std::int64_t index, const FileStamp& stamp) const override {
    return stamp.vouches_for(path(index));
  }

 private:
  Location locate(std::int64_t index) const override { return {FileStamp::of(path(index))}; }
  FileContent load(std::int64_t index) const override { return FileContent(path(index)); }
  const std::string& path(std::int64_t index) const { return index_->listing.paths[static_cast<std::size_t>(index)]; }

  std::shared_ptr<const FileIndex> index_;
  std::string directory_;
  std::string fingerprint_;
};

}  // namespace

std::shared_ptr<const Source> image_files(std::shared_ptr<const FileIndex> index, image::Pipeline pipeline) {
  return std::make_shared<ImageFiles>(std::move(index), std::move(pipeline));
}

}  // namespace ringfeed::sources
