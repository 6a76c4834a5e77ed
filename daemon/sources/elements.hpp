#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ringfeed/dtype.hpp"

namespace ringfeed::sources {

/// numpy's letter for the type: one of "biufc".
char kind_of(DType dtype);
std::optional<DType> dtype_of(char kind, std::size_t bytes);

/// As in numpy, Zarr v3 and N5: "uint16".
std::string_view dtype_name(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

/// Makes stored elements valid on this machine: puts their bytes in its order, and makes each bool 0 or 1.
void make_native(DType dtype, bool big_endian, std::span<std::byte> elements);

/// Neither side has to be aligned.
using Converter = void (*)(const std::byte* from, std::byte* to, std::int64_t count);

/// Casts as numpy does, except that a float beyond an integer type's range becomes its nearest end, and NaN zero.
/// Null from complex to real.
Converter converter(DType from, DType to);

}  // namespace ringfeed::sources
