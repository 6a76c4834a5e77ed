#pragma once

// The one codec between structs and JSON trees. Messages, the config file and Python's arguments all pass through it.
// A struct takes part by listing its members with BOOST_DESCRIBE_STRUCT.
//
// A `Dialect` may take over some types, by having `Json encode(const T&)` or `void decode(const Json&, T&)` for them.

#include <boost/core/type_name.hpp>
#include <boost/describe.hpp>
#include <boost/mp11.hpp>
#include <concepts>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ringfeed/samplers.hpp"
#include "spec/tree.hpp"

namespace ringfeed::spec {

struct PlainDialect {};

namespace detail {

namespace describe = boost::describe;
namespace mp11 = boost::mp11;

template <class T>
using Members = describe::describe_members<T, describe::mod_public>;

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_a<Template<Args...>, Template> = true;

/// Lists that can have millions of entries, and so travel as one run of bytes.
template <class T>
concept Bulk = std::same_as<T, std::vector<std::uint8_t>> || std::same_as<T, std::vector<std::int64_t>> ||
               std::same_as<T, std::vector<std::string>>;

template <class T>
const std::string& tag_of() {
  static const std::string tag = snake_case(boost::core::type_name<T>());
  return tag;
}

}  // namespace detail

template <class T, class Dialect>
Json encode(const T& value, Dialect& dialect) {
  using namespace detail;
  if constexpr (requires { dialect.encode(value); }) {
    return dialect.encode(value);
  } else if constexpr (std::is_enum_v<T>) {
    return describe::enum_to_string(value, "");
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    return value;
  } else if constexpr (Bulk<T> || std::same_as<T, Size>) {
    return encode_special(value);
  } else if constexpr (std::same_as<T, PerClass>) {
    const auto* quota = std::get_if<Quota>(&value);
    return quota ? encode(*quota, dialect) : value.index() == 1 ? Json(std::get<1>(value)) : Json(std::get<2>(value));
  } else if constexpr (is_a<T, std::optional>) {
    return value ? encode(*value, dialect) : Json();
  } else if constexpr (is_a<T, std::vector>) {
    auto list = Json::array();
    for (const auto& item : value) list.push_back(encode(item, dialect));
    return list;
  } else if constexpr (is_a<T, std::variant>) {
    auto object = Json::object();
    std::visit([&]<class One>(const One& one) { object[tag_of<One>()] = encode(one, dialect); }, value);
    return object;
  } else {
    auto object = Json::object();
    mp11::mp_for_each<Members<T>>([&](auto member) { object[member.name] = encode(value.*member.pointer, dialect); });
    return object;
  }
}

template <class T, class Dialect>
void decode(const Json& tree, T& value, Dialect& dialect);

namespace detail {

template <class Read>
void at_key(const std::string& key, Read read) {
  try {
    read();
  } catch (TreeError& error) {
    error.path.insert(error.path.begin(), key);
    throw;
  }
}

template <class T, class Dialect>
void decode_child(const Json& tree, const std::string& key, T& value, Dialect& dialect) {
  at_key(key, [&] { decode(tree, value, dialect); });
}

template <class T>
void decode_enum(const Json& tree, T& value) {
  if (tree.is_string() && describe::enum_from_string(tree.get_ref<const std::string&>().c_str(), value)) return;
  std::vector<std::string> names;
  mp11::mp_for_each<describe::describe_enumerators<T>>([&](auto one) { names.emplace_back(one.name); });
  refuse_choice(tree, names);
}

/// `{tag: members}`, or the bare tag for the defaults.
template <class T, class Dialect>
void decode_variant(const Json& tree, T& value, Dialect& dialect) {
  const auto [tag, members] = split_tagged(tree);
  std::vector<std::string> tags;
  bool found = false;
  mp11::mp_for_each<mp11::mp_iota<std::variant_size<T>>>([&, &tag = tag, members = members](auto i) {
    const auto& candidate = tags.emplace_back(tag_of<std::variant_alternative_t<i, T>>());
    if (candidate != tag) return;
    decode_child(*members, tag, value.template emplace<i>(), dialect);
    found = true;
  });
  if (!found) refuse_choice(tag, tags);
}

/// A list, or one value for a list of one.
template <class T, class Dialect>
void decode_list(const Json& tree, std::vector<T>& list, Dialect& dialect) {
  list.clear();
  if (!tree.is_array()) return decode(tree, list.emplace_back(), dialect);
  for (std::size_t i = 0; i < tree.size(); ++i) decode_child(tree[i], std::to_string(i), list.emplace_back(), dialect);
}

/// The steps within a step mean nothing by themselves, so no dialect is offered their list.
template <class Owner, class T, class Dialect>
void decode_member(const Json& tree, T& value, Dialect& dialect) {
  if constexpr (std::same_as<T, std::vector<Transform>> && mp11::mp_contains<Transform, Owner>::value) {
    decode_list(tree, value, dialect);
  } else {
    decode(tree, value, dialect);
  }
}

/// A mapping of members. Null keeps a default, and any other value stands for the first member: `resize: 256`.
template <class T, class Dialect>
void decode_struct(const Json& tree, T& value, Dialect& dialect) {
  if (tree.is_null()) return;
  std::vector<std::string> names;
  mp11::mp_for_each<Members<T>>([&](auto member) { names.emplace_back(member.name); });
  check_keys(tree, names);
  mp11::mp_for_each<Members<T>>([&](auto member) {
    if (!tree.is_object()) {
      if (member.name == names.front()) decode_member<T>(tree, value.*member.pointer, dialect);
    } else if (const auto child = tree.find(member.name); child != tree.end() && !child->is_null()) {
      at_key(member.name, [&] { decode_member<T>(*child, value.*member.pointer, dialect); });
    }
  });
}

/// A quota's name, a number, or pairs of label and number.
template <class Dialect>
void decode_per_class(const Json& tree, PerClass& value, Dialect& dialect) {
  if (tree.is_string()) return decode(tree, value.emplace<Quota>(), dialect);
  if (!tree.is_array()) return decode(tree, value.emplace<std::int64_t>(), dialect);
  std::vector<std::vector<std::int64_t>> pairs;
  decode(tree, pairs, dialect);
  auto& counts = value.emplace<2>();
  for (const auto& pair : pairs) {
    expect(tree, pair.size() == 2, "pairs of label and number");
    counts[pair[0]] = pair[1];
  }
}

}  // namespace detail

/// Throws TreeError.
template <class T, class Dialect>
void decode(const Json& tree, T& value, Dialect& dialect) {
  using namespace detail;
  if constexpr (requires { dialect.decode(tree, value); }) {
    dialect.decode(tree, value);
  } else if constexpr (std::is_enum_v<T>) {
    decode_enum(tree, value);
  } else if constexpr (std::same_as<T, bool>) {
    value = expect(tree, tree.is_boolean(), "true or false").template get<bool>();
  } else if constexpr (std::integral<T>) {
    const bool fits = tree.is_number_unsigned()
                          ? std::in_range<T>(tree.get<std::uint64_t>())
                          : tree.is_number_integer() && std::in_range<T>(tree.get<std::int64_t>());
    value = expect(tree, fits, "a whole number in range").template get<T>();
  } else if constexpr (std::floating_point<T>) {
    value = expect(tree, tree.is_number(), "a number").template get<T>();
  } else if constexpr (std::same_as<T, std::string>) {
    value = decode_text(tree);
  } else if constexpr (std::same_as<T, Size>) {
    std::vector<int> sides;
    decode_list(tree, sides, dialect);
    expect(tree, sides.size() == 1 || sides.size() == 2, "one number, or height and width");
    value = sides.size() == 1 ? Size(sides[0]) : Size(sides[0], sides[1]);
  } else if constexpr (std::same_as<T, PerClass>) {
    decode_per_class(tree, value, dialect);
  } else if constexpr (is_a<T, std::optional>) {
    if (tree.is_null()) return value.reset();
    decode(tree, value.emplace(), dialect);
  } else if constexpr (is_a<T, std::vector>) {
    if constexpr (Bulk<T>) {
      if (tree.is_binary()) return decode_bulk(tree, value);
    }
    decode_list(tree, value, dialect);
  } else if constexpr (is_a<T, std::map>) {
    for (const auto& item : expect(tree, tree.is_object(), "a mapping").items()) {
      decode_child(item.value(), item.key(), value[item.key()], dialect);
    }
  } else if constexpr (is_a<T, std::variant>) {
    decode_variant(tree, value, dialect);
  } else {
    decode_struct(tree, value, dialect);
  }
}

}  // namespace ringfeed::spec
