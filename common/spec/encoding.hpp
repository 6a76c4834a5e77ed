#pragma once

// The codec for the public types, behind a header that is quick to compile.

#include <cstddef>
#include <span>
#include <string>

#include "ringfeed/options.hpp"
#include "spec/tree.hpp"

namespace ringfeed::spec {

template <class T>
Json to_tree(const T& value);

template <class T>
std::string serialize(const T& value);

/// Throws ArgumentError.
template <class T>
T from_tree(const Json& tree);

/// Throws ArgumentError.
template <class T>
T deserialize(std::span<const std::byte> bytes);

}  // namespace ringfeed::spec
