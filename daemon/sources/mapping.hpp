#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "sources/file.hpp"

namespace ringfeed::sources {

/// A whole file, mapped, for rows that are too small to be worth a system call each. Safe on any thread.
class Mapping {
 public:
  /// Linux allows a process 65,530 mappings by default, and malloc, threads and rings need theirs.
  static constexpr int max_alive = 16384;

  /// Throws a DataError that gives the cause, without the path.
  explicit Mapping(const std::string& path);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::size_t size() const { return bytes_.size(); }
  /// Whether its path still leads to the file as it was mapped.
  bool is_current() const;

  /// Shows the file's bytes to `copy`. If the file is cut short or its storage fails meanwhile, `copy` is abandoned
  /// where it stands and the result is false, so it must hold no lock and no object with a destructor.
  bool read(const std::function<void(const std::byte*)>& copy) const;

 private:
  std::string path_;
  FileStamp stamp_;
  std::span<std::byte> bytes_;
};

}  // namespace ringfeed::sources
