#pragma once

#include <cstdint>
#include <memory>

#include "sources/image_source.hpp"

namespace ringfeed::sources {

/// Images that lie in files, and reach their samples through the cache. A subclass says only where they lie.
class EncodedImages : public ImageSource {
 public:
  Fetched fetch(std::int64_t index, cache::Want want) const final;

 protected:
  using ImageSource::ImageSource;

  /// Where an image begins, in which file.
  struct Location {
    FileStamp stamp;
    std::int64_t offset = 0;
  };

 private:
  struct Loaded;

  /// What `load` would read now, at the cost of one stat. A stamp that is not settled means that it cannot be told.
  virtual Location locate(std::int64_t index) const = 0;
  virtual FileContent load(std::int64_t index) const = 0;

  std::shared_ptr<const Loaded> obtain(std::int64_t index, cache::Want want) const;
  image::Plan plan_of(std::int64_t index, spec::Random random, cache::Want want) const final;
  void read_one(Request request, Reading& reading) const final;
};

}  // namespace ringfeed::sources
