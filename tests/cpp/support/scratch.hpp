#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "wire/fd.hpp"

namespace ringfeed::test {

/// A new folder, which is removed with all that it holds.
class Scratch {
 public:
  Scratch() {
    if (::mkdtemp(root_.data()) == nullptr) wire::fail("make a temporary folder");
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  const std::string& root() const { return root_; }
  std::string path(const std::string& name) const { return root_ + '/' + name; }

  /// Makes or overwrites a file, with the folders above it, and returns its path.
  std::string write(const std::string& name, std::string_view content = {}) const {
    auto file = path(name);
    std::filesystem::create_directories(std::filesystem::path(file).parent_path());
    std::ofstream(file, std::ios::binary) << content;
    return file;
  }

 private:
  std::string root_ = "/tmp/ringfeed-test-XXXXXX";  // TMPDIR may be too long for a socket's path.
};

}  // namespace ringfeed::test
