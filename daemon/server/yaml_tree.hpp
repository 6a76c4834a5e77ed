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
  explicit YamlTree(const std::filesystem::path& file);
  /// `origin` takes the file's place in errors.
  YamlTree(std::string origin, const std::string& text);

  const spec::Json& root() const { return root_; }

  /// Throws `error` as an ArgumentError that begins with the file and line.
  [[noreturn]] void refuse(const spec::TreeError& error) const;

 private:
  std::string origin_;
  std::map<std::vector<std::string>, int> lines_{{{}, 1}};
  spec::Json root_;
};

}  // namespace ringfeed::server
