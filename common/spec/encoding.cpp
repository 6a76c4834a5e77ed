#include "spec/encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "spec/codec.hpp"
#include "spec/pages.hpp"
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

// The MessagePack reader takes a run of bytes one by one, which is slow for a whole dataset's paths or weights.
// So a value is written as parts, each behind its 64-bit size: first the tree with its runs emptied, then the runs.

using Run = std::vector<std::uint8_t>;

void find_runs(Json& tree, std::vector<Run*>& runs) {
  if (tree.is_binary()) runs.push_back(&tree.get_binary());
  if (!tree.is_structured()) return;
  for (auto& child : tree) find_runs(child, runs);
}

std::string to_parts(Json tree) {
  std::vector<Run*> places;
  find_runs(tree, places);
  std::vector<Run> runs;
  runs.reserve(places.size());
  std::size_t total = 0;
  for (auto* place : places) total += sizeof(std::uint64_t) + runs.emplace_back(std::exchange(*place, {})).size();

  const auto head = to_bytes(tree);
  std::string bytes;
  reserve_huge_pages(bytes, sizeof(std::uint64_t) + head.size() + total);
  const auto append = [&](const auto& part) {
    const std::uint64_t size = part.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size);
    bytes.append(reinterpret_cast<const char*>(part.data()), size);
  };
  append(head);
  std::ranges::for_each(runs, append);
  return bytes;
}

/// Safe on any bytes.
Json from_parts(std::span<const std::byte> bytes) {
  const auto take = [&](std::size_t size) {
    if (size > bytes.size()) throw TreeError("the data is malformed: a part is cut short");
    return std::exchange(bytes, bytes.subspan(size)).first(size);
  };
  const auto next_part = [&] {
    std::uint64_t size = 0;
    std::memcpy(&size, take(sizeof size).data(), sizeof size);
    return take(size);
  };
  auto tree = from_bytes(next_part());
  std::vector<Run*> places;
  find_runs(tree, places);
  for (auto* place : places) {
    const auto part = next_part();
    *place = copy_to_huge_pages({reinterpret_cast<const std::uint8_t*>(part.data()), part.size()});
  }
  return tree;
}

}  // namespace

template <class T>
Json to_tree(const T& value) {
  PlainDialect dialect;
  return encode(value, dialect);
}

template <class T>
std::string serialize(const T& value) {
  return to_parts(to_tree(value));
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
  return from_tree<T>(from_parts(bytes));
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
