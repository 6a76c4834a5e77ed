#pragma once

// The parts of the codec that do not depend on the type being read.

#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ringfeed/error.hpp"
#include "ringfeed/transforms.hpp"

namespace ringfeed::spec {

using Json = nlohmann::json;

/// A tree does not fit the type that it is read as.
class TreeError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;

  /// The message behind the place: "datasets.train.root: expected text".
  std::string located() const;

  std::vector<std::string> path;  ///< The keys that lead from the root to the fault.
};

/// A tree as MessagePack.
std::string to_bytes(const Json& tree);
/// Safe on any bytes. Throws TreeError.
Json from_bytes(std::span<const std::byte> bytes);

/// "ringfeed::ImageFolder" becomes "image_folder".
std::string snake_case(std::string_view type_name);

/// Returns `tree`, or throws a TreeError that says what was `expected`.
const Json& expect(const Json& tree, bool holds, std::string_view expected);
[[noreturn]] void refuse_choice(const Json& tree, const std::vector<std::string>& choices);
void check_keys(const Json& tree, const std::vector<std::string>& known);
std::pair<std::string, const Json*> split_tagged(const Json& tree);

std::string decode_text(const Json& tree);
Json encode_special(const Size& size);
Json encode_special(const std::vector<std::uint8_t>& bytes);
void decode_bulk(const Json& tree, std::vector<std::uint8_t>& bytes);
/// Little-endian numbers.
Json encode_special(const std::vector<std::int64_t>& numbers);
void decode_bulk(const Json& tree, std::vector<std::int64_t>& numbers);
/// Texts that each end with a zero byte.
Json encode_special(const std::vector<std::string>& texts);
void decode_bulk(const Json& tree, std::vector<std::string>& texts);

}  // namespace ringfeed::spec
