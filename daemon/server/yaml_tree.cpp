#include "server/yaml_tree.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <ranges>
#include <system_error>
#include <utility>

namespace ringfeed::server {
namespace {

using Path = std::vector<std::string>;

spec::Json convert(const YAML::Node& node, const Path& path, std::map<Path, int>& lines) {
  // An alias may refer to a node that holds it.
  if (path.size() > 64) throw YAML::Exception(node.Mark(), "nested too deeply");
  const auto child = [&](const std::string& key, const YAML::Mark& mark, const YAML::Node& value) {
    auto below = path;
    below.push_back(key);
    if (!lines.emplace(below, mark.line + 1).second) throw YAML::Exception(mark, key + " is given twice");
    return convert(value, below, lines);
  };

  if (node.IsScalar()) return node.Scalar();
  if (node.IsSequence()) {
    auto list = spec::Json::array();
    for (const auto& item : node) list.push_back(child(std::to_string(list.size()), item.Mark(), item));
    return list;
  }
  if (node.IsMap()) {
    auto object = spec::Json::object();
    for (const auto& item : node) {
      if (!item.first.IsScalar()) throw YAML::Exception(item.first.Mark(), "a key must be text");
      object[item.first.Scalar()] = child(item.first.Scalar(), item.first.Mark(), item.second);
    }
    return object;
  }
  return {};
}

std::string read_text(const std::filesystem::path& file) {
  std::string text;
  std::ifstream stream(file);
  for (char letter = 0; stream.get(letter);) text += letter;
  if (!stream.eof()) throw ArgumentError(fmt::format("{}: {}", file.string(), std::generic_category().message(errno)));
  // YAML lets lines end in a carriage return alone, but yaml-cpp would take such a file for one long comment.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return text;
}

/// Names what cannot be seen in an editor.
std::string_view hint_at(std::string_view text, const YAML::Mark& mark) {
  for (const auto part : text | std::views::split('\n') | std::views::take(std::max(mark.line, 0) + 1)) {
    const std::string_view line(part);
    if (line.substr(0, line.find_first_not_of(" \t")).contains('\t')) return ". YAML is indented with spaces, not tabs";
    if (line.contains(":\u00a0")) return ". A colon here or above is followed by a no-break space";
  }
  return "";
}

}  // namespace

YamlTree::YamlTree(const std::filesystem::path& file) : YamlTree(file.string(), read_text(file)) {}

YamlTree::YamlTree(std::string origin, const std::string& text) : origin_(std::move(origin)) {
  try {
    for (const auto& document : YAML::LoadAll(text)) {
      if (document.IsNull()) continue;
      if (!root_.is_null())
        throw YAML::Exception(
            document.Mark(),
            "more than one YAML document, or above this line a key without a colon and a plain space after it");
      lines_[{}] = document.Mark().line + 1;
      root_ = convert(document, {}, lines_);
    }
  } catch (const YAML::Exception& error) {
    throw ArgumentError(fmt::format("{}:{}: {}{}", origin_, error.mark.line + 1, error.msg, hint_at(text, error.mark)));
  }
}

void YamlTree::refuse(const spec::TreeError& error) const {
  auto path = error.path;
  while (!path.empty() && !lines_.contains(path)) path.pop_back();
  throw ArgumentError(fmt::format("{}:{}: {}", origin_, lines_.at(path), error.located()));
}

}  // namespace ringfeed::server
