#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "spec/tree.hpp"

namespace ringfeed::server {

/// A YAML file as a tree for the codec. All its scalars are text: only the reader knows which are meant as numbers.
class YamlTree {
 public:
  /// Throws an ArgumentError that begins with the file and line.
  explicit YamlTree(std::filesystem::path file);

  const spec::Json& root() const { return root_; }

  /// Throws `error` as an ArgumentError that begins with the file and line.
  [[noreturn]] void refuse(const spec::TreeError& error) const;

 private:
  std::filesystem::path file_;
  std::map<std::vector<std::string>, int> lines_;
  spec::Json root_;
};

}  // namespace ringfeed::server
