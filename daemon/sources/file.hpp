#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace ringfeed::sources {

/// Tells whether a file or directory is still as it was.
struct FileStamp {
  /// The stamp of what `path` leads to now. That of a missing file vouches for nothing.
  static FileStamp of(const std::string& path);

  /// Whether `path` is certain to be unchanged since this stamp was taken.
  bool vouches_for(const std::string& path) const;

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::uint64_t modified_ns = 0;
  std::uint64_t changed_ns = 0;
  /// False if the last change was so recent that another one might get the same time.
  bool settled = false;

  bool operator==(const FileStamp&) const = default;
};

/// The whole content of a regular file.
class FileContent {
 public:
  /// Throws a DataError that gives the cause, without the path.
  explicit FileContent(const std::string& path);

  std::span<const std::byte> bytes() const { return {buffer_.get(), size_}; }
  const FileStamp& stamp() const { return stamp_; }

 private:
  std::unique_ptr<std::byte[]> buffer_;
  std::size_t size_ = 0;
  FileStamp stamp_;
};

}  // namespace ringfeed::sources
