#include "sources/tar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "ringfeed/error.hpp"
#include "sources/whole_number.hpp"

namespace ringfeed::sources {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t block_bytes = 512;
constexpr std::int64_t max_text_bytes = 1 << 20;
constexpr std::size_t checksum_at = 148;
constexpr std::size_t checksum_bytes = 8;

std::string read_at(const File& tar, std::int64_t offset, std::int64_t size) {
  std::string bytes(static_cast<std::size_t>(size), '\0');
  bytes.resize(tar.read_some(static_cast<std::uint64_t>(offset), std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

std::string_view up_to_zero(std::string_view field) { return field.substr(0, field.find('\0')); }

bool is_blank(std::string_view block) { return block.find_first_not_of('\0') == std::string_view::npos; }

/// The number that is all of `digits`, if it is not negative.
std::optional<std::int64_t> parse(std::string_view digits, int base) {
  const auto value = whole_number(digits, base);
  return value >= 0 ? value : std::nullopt;
}

/// A header's number: octal, or GNU's base 256 for what octal cannot hold.
std::optional<std::int64_t> number(std::string_view field) {
  if (field.front() == '\x80') {
    std::int64_t value = 0;
    for (const unsigned char digit : field.substr(1)) {
      if (value >> 54 != 0) return {};
      value = value << 8 | digit;
    }
    return value;
  }
  field = up_to_zero(field);
  const auto first = field.find_first_not_of(' ');
  if (first == std::string_view::npos) return 0;
  return parse(field.substr(first, field.find_last_not_of(' ') + 1 - first), 8);
}

bool is_header(std::string_view block) {
  if (std::ssize(block) != block_bytes) return false;
  std::int64_t sum = 0;
  for (const unsigned char byte : block) sum += byte;
  for (const unsigned char byte : block.substr(checksum_at, checksum_bytes)) sum += ' ' - byte;
  return number(block.substr(checksum_at, checksum_bytes)) == sum;
}

std::string name_in(std::string_view header) {
  // GNU's headers, whose magic differs, keep other things where ustar's have the prefix.
  const auto prefix = header.substr(257, 6) == "ustar\0"sv ? up_to_zero(header.substr(345, 155)) : ""sv;
  return fmt::format("{}{}{}", prefix, prefix.empty() ? "" : "/", up_to_zero(header.substr(0, 100)));
}

[[noreturn]] void refuse_start(std::string_view start) {
  static constexpr std::pair<std::string_view, std::string_view> compressors[] = {{"\x1f\x8b", "gzip"},
                                                                                  {"BZh", "bzip2"},
                                                                                  {"\xfd\x37zXZ", "xz"},
                                                                                  {"\x28\xb5\x2f\xfd", "zstd"},
                                                                                  {"\x04\x22\x4d\x18", "lz4"}};
  for (const auto& [signature, program] : compressors) {
    if (!start.starts_with(signature)) continue;
    throw DataError(fmt::format(
        "it is compressed with {0}, which rules out random access. Unpack it once with `{0} -dc FILE > NAME.tar`",
        program));
  }
  throw DataError(start.empty() ? "the file is empty" : "it is not a tar file");
}

[[noreturn]] void refuse_sparse() { throw DataError("it has a sparse member. Pack it again without --sparse"); }

/// What extension headers say about the next member.
struct Overrides {
  std::optional<std::string> name;
  std::optional<std::int64_t> size;

  /// Reads records of the form "LENGTH KEY=VALUE\n", and returns whether they all are.
  bool read_pax(std::string_view records) {
    while (!records.empty()) {
      const auto space = records.find(' ');
      const auto length = static_cast<std::size_t>(parse(records.substr(0, space), 10).value_or(0));
      const auto equals = records.substr(0, length).find('=');
      if (length > records.size() || equals == std::string_view::npos || records[length - 1] != '\n') return false;
      const auto key = records.substr(space + 1, equals - space - 1);
      const auto value = records.substr(equals + 1, length - equals - 2);
      if (key.starts_with("GNU.sparse.")) refuse_sparse();
      if (key == "path") name = value;
      if (key == "size") {
        size = parse(value, 10);
        if (!size) return false;
      }
      records.remove_prefix(length);
    }
    return true;
  }
};

}  // namespace

std::string read_text(const File& tar, const TarMember& member) {
  if (member.size > max_text_bytes) {
    throw DataError(fmt::format("{} has {} bytes, and the limit is {}", member.name, member.size, max_text_bytes));
  }
  return read_at(tar, member.offset, member.size);
}

void for_each_member(const File& tar, const std::function<void(const TarMember&)>& visit) {
  Overrides next;
  for (std::int64_t at = 0;;) {
    const auto damaged = [at] { return DataError(fmt::format("the header at byte {} is damaged", at)); };
    const auto header = read_at(tar, at, block_bytes);
    if (std::ssize(header) == block_bytes && is_blank(header)) {
      // Blank blocks end an archive. Anything behind them is samples that a hole would otherwise hide.
      for (auto rest = at; rest < tar.stamp().size; rest += max_text_bytes) {
        if (!is_blank(read_at(tar, rest, max_text_bytes))) throw damaged();
      }
      return;
    }
    if (!is_header(header)) {
      if (at == 0) refuse_start(header);
      throw std::ssize(header) < block_bytes ? DataError("it is truncated: the archive has no end") : damaged();
    }

    const char type = header[156];
    if (type == 'S') refuse_sparse();
    const bool is_extension = "LKxg"sv.contains(type);
    const auto own = is_extension ? Overrides() : std::exchange(next, {});
    // Links, devices, directories and pipes have no data, whatever size they state.
    const auto size = type >= '1' && type <= '6' ? 0
                      : own.size                 ? own.size
                                                 : number(std::string_view(header).substr(124, 12));
    if (!size) throw damaged();
    const TarMember member{own.name ? *own.name : name_in(header), at + block_bytes, *size};
    if (member.size > tar.stamp().size - member.offset) {
      throw DataError(fmt::format("it is truncated within {}", member.name));
    }

    if (type == 'L') next.name = up_to_zero(read_text(tar, member));
    if (type == 'x' && !next.read_pax(read_text(tar, member))) throw damaged();
    if (type == '0' || type == '\0' || type == '7') visit(member);
    at = member.offset + (member.size + block_bytes - 1) / block_bytes * block_bytes;
  }
}

}  // namespace ringfeed::sources
