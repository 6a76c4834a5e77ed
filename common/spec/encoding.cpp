#include "spec/encoding.hpp"

#include "spec/codec.hpp"
#include "spec/schema.hpp"

namespace ringfeed::spec {

template <class T>
std::string serialize(const T& value) {
  PlainDialect dialect;
  return to_bytes(encode(value, dialect));
}

template <class T>
T from_tree(const Json& tree) {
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

}  // namespace ringfeed::spec
