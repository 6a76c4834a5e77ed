#include "sources/elements.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

namespace ringfeed::sources {
namespace {

struct Element {
  std::string_view name;
  char kind;
};

// Both in the order of DType.
constexpr std::array<Element, 14> descriptions{{{"uint8", 'u'},
                                                {"int64", 'i'},
                                                {"float32", 'f'},
                                                {"float64", 'f'},
                                                {"bool", 'b'},
                                                {"int8", 'i'},
                                                {"int16", 'i'},
                                                {"int32", 'i'},
                                                {"uint16", 'u'},
                                                {"uint32", 'u'},
                                                {"uint64", 'u'},
                                                {"float16", 'f'},
                                                {"complex64", 'c'},
                                                {"complex128", 'c'}}};
using Types =
    std::tuple<std::uint8_t, std::int64_t, float, double, bool, std::int8_t, std::int16_t, std::int32_t, std::uint16_t,
               std::uint32_t, std::uint64_t, _Float16, std::complex<float>, std::complex<double>>;
constexpr auto type_count = std::tuple_size_v<Types>;

template <class T>
concept Complex = requires(T value) { value.imag(); };

template <class To, class From>
To cast(From value) {
  if constexpr (Complex<To> && !Complex<From>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool> && !std::is_integral_v<From>) {
    // C++ leaves these undefined, and CPUs differ on them.
    using Limits = std::numeric_limits<To>;
    const auto wide = static_cast<double>(value);
    if (wide >= static_cast<double>(Limits::max())) return Limits::max();
    if (wide > static_cast<double>(Limits::min())) return static_cast<To>(wide);
    return std::isnan(wide) ? To() : Limits::min();
  } else {
    return static_cast<To>(value);
  }
}

template <class From, class To>
void convert(const std::byte* from, std::byte* to, std::int64_t count) {
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(to, from, static_cast<std::size_t>(count) * sizeof(To));
  } else {
    for (; count > 0; --count, from += sizeof(From), to += sizeof(To)) {
      From value;
      std::memcpy(&value, from, sizeof value);
      const auto result = cast<To>(value);
      std::memcpy(to, &result, sizeof result);
    }
  }
}

template <std::size_t pair>
constexpr Converter converter_at() {
  using From = std::tuple_element_t<pair / type_count, Types>;
  using To = std::tuple_element_t<pair % type_count, Types>;
  static_assert(sizeof(To) == size_of(static_cast<DType>(pair % type_count)));
  if constexpr (Complex<From> && !Complex<To>) {
    return nullptr;
  } else {
    return &convert<From, To>;
  }
}

template <class Word>
void swap_words(std::span<std::byte> bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Word)) {
    Word word;
    std::memcpy(&word, &bytes[at], sizeof word);
    word = std::byteswap(word);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

template <class Matches>
std::optional<DType> find_dtype(Matches matches) {
  for (std::size_t i = 0; i < type_count; ++i) {
    if (const auto dtype = static_cast<DType>(i); matches(dtype)) return dtype;
  }
  return {};
}

}  // namespace

char kind_of(DType dtype) { return descriptions.at(static_cast<std::size_t>(dtype)).kind; }
std::string_view dtype_name(DType dtype) { return descriptions.at(static_cast<std::size_t>(dtype)).name; }

std::optional<DType> dtype_of(char kind, std::size_t bytes) {
  return find_dtype([&](DType dtype) { return kind_of(dtype) == kind && size_of(dtype) == bytes; });
}

std::optional<DType> dtype_named(std::string_view name) {
  return find_dtype([&](DType dtype) { return dtype_name(dtype) == name; });
}

void make_native(DType dtype, bool big_endian, std::span<std::byte> elements) {
  if (dtype == DType::boolean) {
    for (auto& element : elements) element = std::min(element, std::byte{1});
  }
  if (big_endian == (std::endian::native == std::endian::big)) return;
  const auto word = size_of(dtype) / (kind_of(dtype) == 'c' ? 2 : 1);
  if (word == 2) swap_words<std::uint16_t>(elements);
  if (word == 4) swap_words<std::uint32_t>(elements);
  if (word == 8) swap_words<std::uint64_t>(elements);
}

Converter converter(DType from, DType to) {
  static constexpr auto table = []<std::size_t... pairs>(std::index_sequence<pairs...>) {
    return std::array<Converter, sizeof...(pairs)>{converter_at<pairs>()...};
  }(std::make_index_sequence<type_count * type_count>());
  return table.at(static_cast<std::size_t>(from) * type_count + static_cast<std::size_t>(to));
}

}  // namespace ringfeed::sources
