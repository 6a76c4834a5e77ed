#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace ringfeed::sources {

/// Tells whether a file or directory is still as it was.
struct FileStamp {
  /// The stamp of what `path` leads to now. That of a missing file vouches for nothing.
  static FileStamp of(const std::string& path);

  /// Whether `path` is certain to be unchanged since this stamp was taken.
  bool vouches_for(const std::string& path) const;
  /// Whether the two are equal but for being settled.
  bool matches(FileStamp other) const;

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::uint64_t modified_ns = 0;
  std::uint64_t changed_ns = 0;
  /// False if the last change was so recent that another one might get the same time.
  bool settled = false;

  bool operator==(const FileStamp&) const = default;
};

/// An open regular file. Its calls throw a DataError that gives the cause, without the path.
class File {
 public:
  explicit File(const std::string& path);
  /// Empty if there is no such file.
  static std::optional<File> open_if_present(const std::string& path);

  int descriptor() const { return fd_; }
  const FileStamp& stamp() const { return stamp_; }
  std::uint64_t size() const { return static_cast<std::uint64_t>(stamp_.size); }

  /// Fills `out`, or as much of it as the file reaches, and returns that number of bytes.
  std::size_t read_some(std::uint64_t offset, std::span<std::byte> out) const;
  /// Fills all of `out`.
  void read(std::uint64_t offset, std::span<std::byte> out) const;
  /// Returns once that part of the file is in the kernel's page cache.
  void warm(std::uint64_t offset, std::uint64_t size) const;

  void require_unchanged_since(const FileStamp& earlier) const;

 private:
  explicit File(int fd);

  std::shared_ptr<void> closer_;
  int fd_;
  FileStamp stamp_;
};

/// The whole content of a regular file, or a part of it.
class FileContent {
 public:
  /// Throws a DataError that gives the cause, without the path.
  explicit FileContent(const std::string& path) : FileContent(File(path)) {}
  explicit FileContent(const File& file) : FileContent(file, 0, file.stamp().size) {}
  FileContent(const File& file, std::int64_t offset, std::int64_t size);

  std::span<const std::byte> bytes() const { return {buffer_.get(), size_}; }
  std::int64_t offset() const { return offset_; }
  const FileStamp& stamp() const { return stamp_; }

 private:
  std::unique_ptr<std::byte[]> buffer_;
  std::size_t size_ = 0;
  std::int64_t offset_;
  FileStamp stamp_;
};

}  // namespace ringfeed::sources
