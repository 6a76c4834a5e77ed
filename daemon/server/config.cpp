#include "server/config.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "server/yaml_tree.hpp"
#include "spec/codec.hpp"
#include "spec/paths.hpp"
#include "spec/rules.hpp"
#include "spec/schema.hpp"
#include "spec/transform_rules.hpp"
#include "wire/frames.hpp"

namespace ringfeed::server {

BOOST_DESCRIBE_ENUM(LogLevel, debug, info, warning, error)
BOOST_DESCRIBE_STRUCT(RingConfig, (), (memory, slots, lock))
BOOST_DESCRIBE_STRUCT(LimitConfig, (), (message, image_pixels, chunk, samples, connections))
BOOST_DESCRIBE_STRUCT(AccessConfig, (), (groups))
BOOST_DESCRIBE_STRUCT(Config, (), (socket, workers, cache, log_level, rings, limits, access, datasets))

namespace {

using spec::Json;

/// Runs `check`, and turns its ArgumentError into a fault at `path`.
template <class Check>
void check_at(std::vector<std::string> path, Check check) {
  try {
    check();
  } catch (const ArgumentError& cause) {
    spec::TreeError error(cause.what());
    error.path = std::move(path);
    throw spec::TreeError(error);
  }
}

/// Reads values from the text that people type.
struct TextDialect {
  template <class Number>
    requires std::is_arithmetic_v<Number>
  void decode(const Json& tree, Number& value) const {
    auto text = tree.is_string() ? tree.get<std::string>() : std::string();
    if constexpr (std::same_as<Number, bool>) {
      spec::expect(tree, YAML::convert<bool>::decode(YAML::Node(text), value), "true or false");
    } else {
      std::erase(text, '_');  // As in 100_000_000.
      const auto [end, code] = std::from_chars(text.data(), text.data() + text.size(), value);
      spec::expect(tree, code == std::errc() && *end == 0, std::integral<Number> ? "a whole number" : "a number");
    }
  }

  static void decode(const Json& tree, Bytes& bytes) {
    check_at({}, [&] { bytes = parse_bytes(spec::decode_text(tree)); });
  }

  static void decode(const Json& tree, GroupId& id) {
    const auto* group = ::getgrnam(spec::decode_text(tree).c_str());
    spec::expect(tree, group != nullptr, "the name of a group on this system");
    id = GroupId{group->gr_gid};
  }

  /// Checked step by step, so that the error has the step's own line.
  void decode(const Json& tree, std::vector<Transform>& steps) {
    spec::detail::decode_list(tree, steps, *this);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      check_at({std::to_string(i)}, [&] { spec::validate(std::span(steps).first(i + 1)); });
    }
  }
};

void check_range(std::vector<std::string> path, std::optional<std::int64_t> value, std::int64_t low,
                 std::int64_t high) {
  check_at(std::move(path), [&] {
    if (value && (*value < low || *value > high)) {
      throw ArgumentError(fmt::format("expected a number from {} to {}, not {}", low, high, *value));
    }
  });
}

/// Checks what the types alone cannot, and makes all paths absolute.
void complete(Config& config, const std::filesystem::path& directory) {
  check_range({"workers"}, config.workers, 1, max_workers);
  check_range({"rings", "slots"}, config.rings.slots, 2, 1024);
  check_range({"limits", "image_pixels"}, config.limits.image_pixels, 1, std::int64_t{1} << 31);
  check_range({"limits", "message"}, std::to_underlying(config.limits.message), 1 << 10, std::int64_t{1} << 40);
  check_range({"limits", "chunk"}, std::to_underlying(config.limits.chunk), 1 << 10, sources::max_chunk_bytes);
  check_range({"limits", "samples"}, config.limits.samples, 1, spec::max_samples);
  check_range({"limits", "connections"}, config.limits.connections, 1, 1 << 16);
  if (!config.socket.empty()) {
    spec::anchor(config.socket, directory);
    check_at({"socket"}, [&] { wire::socket_address(config.socket); });
  }
  for (auto& item : config.datasets) {
    check_at({"datasets", item.first}, [&dataset = item.second, &directory] {
      if (spec::any_part(dataset, [](const Dataset& part) { return std::holds_alternative<Named>(part); })) {
        throw ArgumentError("a named dataset cannot refer to another");
      }
      spec::validate(dataset);
      spec::anchor(dataset, directory);
    });
  }
}

}  // namespace

Bytes parse_bytes(std::string_view text) {
  double number = -1;
  const auto* end = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed).ptr;
  std::string unit;
  for (const unsigned char letter : std::string_view(end, text.end())) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  const auto power = unit.empty() ? 0 : std::string_view("kmgt").find(unit.front()) + 1;
  const auto suffix = unit.substr(power > 0 ? 1 : 0);
  const auto bytes = number * std::pow(suffix == "b" ? 1000 : 1024, power);
  const bool known = suffix.empty() || suffix == "b" || (power > 0 && (suffix == "i" || suffix == "ib"));
  if (!known || !(bytes >= 0 && bytes < 0x1p60)) {
    throw ArgumentError(fmt::format("expected a size such as 512M or 8 GiB, not \"{}\"", text));
  }
  return Bytes{static_cast<std::size_t>(bytes)};
}

Config load_config(const std::filesystem::path& file) {
  const YamlTree tree(file);
  Config config{.file = std::filesystem::absolute(file)};
  try {
    spec::expect(tree.root(), tree.root().is_object() || tree.root().is_null(), "lines of the form key: value");
    TextDialect dialect;
    spec::decode(tree.root(), config, dialect);
    complete(config, config.file.parent_path());
  } catch (const spec::TreeError& error) {
    tree.refuse(error);
  }
  return config;
}

std::vector<Transform> parse_transform(const std::string& origin, const std::string& yaml) {
  const YamlTree tree(origin, yaml);
  std::vector<Transform> steps;
  try {
    TextDialect().decode(tree.root(), steps);
  } catch (const spec::TreeError& error) {
    tree.refuse(error);
  }
  return steps;
}

}  // namespace ringfeed::server
