#include "sources/folder.hpp"

#include <dirent.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "ringfeed/error.hpp"
#include "spec/paths.hpp"

namespace ringfeed::sources {
namespace {

namespace fs = std::filesystem;

using Visited = std::set<std::pair<std::uint64_t, std::uint64_t>>;

/// A directory's visible entries, by name.
struct Entries {
  std::vector<std::string> images;
  std::map<std::string, bool> directories;  // And whether each is a link.
};

/// Not with std::filesystem's iterator, which takes longer to parse each path than the kernel does to list it.
Entries read_directory(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
  Entries entries;
  while (directory) {
    errno = 0;
    const auto* entry = ::readdir(directory.get());
    if (entry == nullptr) break;
    std::string name = entry->d_name;
    if (name.starts_with('.') || name == "__MACOSX") continue;
    std::error_code dangling;
    if (entry->d_type == DT_DIR) {
      entries.directories.emplace(std::move(name), false);
    } else if (entry->d_type != DT_REG && fs::is_directory(fs::path(path) / name, dangling)) {
      entries.directories.emplace(name, fs::is_symlink(fs::path(path) / name));
    } else if (spec::format_of(name.c_str()) != spec::Format::unlisted) {
      // Those that cannot be decoded too, so that indices are the same as torchvision's.
      entries.images.push_back(std::move(name));
    }
  }
  if (errno != 0) throw fs::filesystem_error("list", path, {errno, std::generic_category()});
  std::ranges::sort(entries.images);
  return entries;
}

void scan_class(const std::string& top, std::int64_t label, Visited visited, FileIndex& index) {
  std::map<std::string, std::vector<std::string>> images;
  // Links wait at the back, so that a directory is listed under its real name where it has one.
  for (std::deque<std::string> pending{top}; !pending.empty();) {
    const auto path = std::move(pending.front());
    pending.pop_front();
    const auto stamp = FileStamp::of(path);
    index.directories.emplace_back(path, stamp);
    if (!visited.emplace(stamp.device, stamp.inode).second) continue;
    auto entries = read_directory(path);
    images[path] = std::move(entries.images);
    for (const auto& [name, is_link] : entries.directories) {
      pending.insert(is_link ? pending.end() : pending.begin(), fmt::format("{}/{}", path, name));
    }
  }
  for (const auto& [path, names] : images) {
    for (const auto& name : names) index.listing.paths.push_back(fmt::format("{}/{}", path, name));
  }
  index.listing.labels.resize(index.listing.paths.size(), label);
}

/// A link to the root, or to a directory above it, is a loop.
Visited root_and_ancestors(const std::string& root) {
  Visited visited;
  for (auto path = fs::canonical(root);; path = path.parent_path()) {
    const auto stamp = FileStamp::of(path);
    visited.emplace(stamp.device, stamp.inode);
    if (!path.has_relative_path()) return visited;
  }
}

}  // namespace

bool FileIndex::is_current() const {
  return std::ranges::all_of(directories, [](const auto& item) { return item.second.vouches_for(item.first); });
}

std::size_t FileIndex::bytes() const {
  std::size_t total = sizeof(FileIndex);
  for (const auto& path : listing.paths) total += sizeof(std::string) + path.capacity() + sizeof(std::int64_t);
  for (const auto& item : directories) total += sizeof item + item.first.capacity();
  return total;
}

FileIndex scan_folder(const std::string& root) try {
  FileIndex index;
  index.directories.emplace_back(root, FileStamp::of(root));
  const auto top = read_directory(root);
  const auto loops = root_and_ancestors(root);
  for (const auto& entry : top.directories) {
    scan_class(fs::path(root) / entry.first, std::ssize(index.listing.classes), loops, index);
    index.listing.classes.push_back(entry.first);
  }
  if (index.listing.paths.empty()) {
    throw DataError(fmt::format("ImageFolder: no subfolder of {} holds an image. {}", root,
                                top.images.empty() ? "Put each class's images in a subfolder of its own."
                                                   : "For images that are not sorted into classes, use Images."));
  }
  return index;
} catch (const fs::filesystem_error& error) {
  throw DataError(fmt::format("ImageFolder: cannot read {}: {}", error.path1().empty() ? root : error.path1().string(),
                              error.code().message()));
}

}  // namespace ringfeed::sources
