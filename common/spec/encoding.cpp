#include "spec/encoding.hpp"

#include <fmt/core.h>

#include "spec/codec.hpp"
#include "spec/schema.hpp"

namespace ringfeed::spec {
namespace {

void check_state_version(const Json& tree) {
  if (!tree.contains("version") || !tree["version"].is_number_integer() || !tree.contains("dataset")) {
    throw ArgumentError("this is not the state of a ringfeed loader.");
  }
  if (tree["version"] != State::current_version) {
    throw ArgumentError(
        fmt::format("the loader's state has format version {}, and this release reads {}. Upgrade ringfeed.",
                    tree["version"].dump(), State::current_version));
  }
}

}  // namespace

template <class T>
Json to_tree(const T& value) {
  PlainDialect dialect;
  return encode(value, dialect);
}

template <class T>
std::string serialize(const T& value) {
  return to_bytes(to_tree(value));
}

template <class T>
T from_tree(const Json& tree) {
  if constexpr (std::same_as<T, State>) check_state_version(tree);
  T value{};
  PlainDialect dialect;
  try {
    decode(tree, value, dialect);
  } catch (const TreeError& error) {
    throw ArgumentError(error.located());
  }
  return value;
}

template <class T>
T deserialize(std::span<const std::byte> bytes) {
  return from_tree<T>(from_bytes(bytes));
}

template std::string serialize(const Dataset&);
template std::string serialize(const Sampler&);
template std::string serialize(const Listing&);
template Dataset from_tree(const Json&);
template Sampler from_tree(const Json&);
template OnError from_tree(const Json&);
template Dataset deserialize(std::span<const std::byte>);
template Sampler deserialize(std::span<const std::byte>);
template Listing deserialize(std::span<const std::byte>);
template Json to_tree(const State&);
template State from_tree(const Json&);

}  // namespace ringfeed::spec

namespace ringfeed {

std::string State::to_bytes() const { return spec::serialize(*this); }

State State::from_bytes(std::string_view bytes) { return spec::deserialize<State>(std::as_bytes(std::span(bytes))); }

}  // namespace ringfeed
