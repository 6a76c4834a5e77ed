#include "spec/tree.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <nlohmann/json.hpp>

#include "spec/pages.hpp"

namespace ringfeed::spec {
namespace {

/// The MessagePack reader recurses, so that deep enough nesting would overflow the stack.
class DepthLimit : public Json::json_sax_t {
 public:
  bool start_object(std::size_t) override { return ++depth_ <= 256; }
  bool start_array(std::size_t size) override { return start_object(size); }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return end_object(); }
  bool parse_error(std::size_t, const std::string&, const Json::exception&) override { return false; }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(std::int64_t) override { return true; }
  bool number_unsigned(std::uint64_t) override { return true; }
  bool number_float(double, const std::string&) override { return true; }
  bool string(std::string&) override { return true; }
  bool binary(Json::binary_t&) override { return true; }
  bool key(std::string&) override { return true; }

 private:
  int depth_ = 0;
};

std::string show(const Json& tree) {
  if (tree.is_null()) return "nothing";
  if (tree.is_object()) return "a mapping";
  if (tree.is_array() || tree.is_binary()) return "a list";
  return tree.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string TreeError::located() const {
  return path.empty() ? what() : fmt::format("{}: {}", fmt::join(path, "."), what());
}

std::string to_bytes(const Json& tree) {
  std::string bytes;
  Json::to_msgpack(tree, bytes);
  return bytes;
}

Json from_bytes(std::span<const std::byte> bytes) {
  const auto* first = reinterpret_cast<const char*>(bytes.data());
  const auto* last = first + bytes.size();
  DepthLimit limit;
  if (!Json::sax_parse(first, last, &limit, Json::input_format_t::msgpack)) {
    throw TreeError("the data is malformed or nested too deeply");
  }
  return Json::from_msgpack(first, last);
}

std::string snake_case(std::string_view type_name) {
  std::string name;
  for (const unsigned char letter : type_name.substr(type_name.rfind(':') + 1)) {
    if (std::isupper(letter) && !name.empty()) name += '_';
    name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

const Json& expect(const Json& tree, bool holds, std::string_view expected) {
  if (!holds) throw TreeError(fmt::format("expected {}, not {}", expected, show(tree)));
  return tree;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass a tree that outlives the result.
}

void refuse_choice(const Json& tree, const std::vector<std::string>& choices) {
  throw TreeError(fmt::format("{} is not one of: {}", show(tree), fmt::join(choices, ", ")));
}

void check_keys(const Json& tree, const std::vector<std::string>& known) {
  expect(tree, !known.empty() || (tree.is_object() && tree.empty()), "no arguments");
  if (!tree.is_object()) return;
  for (const auto& item : tree.items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    TreeError error(fmt::format("unknown key. The keys here are: {}", fmt::join(known, ", ")));
    error.path = {item.key()};
    throw TreeError(error);
  }
}

std::pair<std::string, const Json*> split_tagged(const Json& tree) {
  static const Json defaults;
  if (tree.is_string()) return {tree.get<std::string>(), &defaults};
  expect(tree, tree.is_object() && tree.size() == 1, "one name, with its arguments indented below it");
  return {tree.begin().key(), &tree.front()};
}

std::string decode_text(const Json& tree) {
  if (tree.is_binary()) return {tree.get_binary().begin(), tree.get_binary().end()};
  return expect(tree, tree.is_string(), "text").get<std::string>();
}

Json encode_special(const Size& size) {
  return size.width ? Json::array({size.height, *size.width}) : Json(size.height);
}

Json encode_special(const std::vector<std::uint8_t>& bytes) { return Json::binary(copy_to_huge_pages(bytes)); }

void decode_bulk(const Json& tree, std::vector<std::uint8_t>& bytes) { bytes = copy_to_huge_pages(tree.get_binary()); }

Json encode_special(const std::vector<std::int64_t>& numbers) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(numbers.data());
  return Json::binary({bytes, bytes + numbers.size() * sizeof(std::int64_t)});
}

void decode_bulk(const Json& tree, std::vector<std::int64_t>& numbers) {
  const auto& bytes = tree.get_binary();
  expect(tree, bytes.size() % sizeof(std::int64_t) == 0, "64-bit numbers");
  numbers.resize(bytes.size() / sizeof(std::int64_t));
  std::ranges::copy(bytes, reinterpret_cast<std::uint8_t*>(numbers.data()));
}

Json encode_special(const std::vector<std::string>& texts) {
  std::size_t size = 0;
  for (const auto& text : texts) size += text.size() + 1;
  std::vector<std::uint8_t> bytes;
  reserve_huge_pages(bytes, size);
  for (const auto& text : texts) bytes.insert(bytes.end(), text.c_str(), text.c_str() + text.size() + 1);
  return Json::binary(std::move(bytes));
}

void decode_bulk(const Json& tree, std::vector<std::string>& texts) {
  const auto& bytes = tree.get_binary();
  expect(tree, bytes.empty() || bytes.back() == 0, "texts that end with a zero byte");
  texts.clear();
  reserve_huge_pages(texts, static_cast<std::size_t>(std::ranges::count(bytes, 0)));
  for (std::size_t at = 0; at < bytes.size(); at += texts.back().size() + 1) {
    texts.emplace_back(reinterpret_cast<const char*>(&bytes[at]));
  }
}

}  // namespace ringfeed::spec
