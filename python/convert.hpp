#pragma once

// Between Python's objects and the client library's. All of it needs the GIL, unless it says otherwise.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ringfeed/ringfeed.hpp"

namespace ringfeed::python {

namespace nb = nanobind;

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const Vector<T>& vector) {
  return {vector.data(), vector.size()};
}

/// Reads nested dicts and lists with the config file's codec. Bytes are lists in their packed form.
/// An object with a method `packed` stands for the bytes that it returns.
template <class T>
T from_python(nb::handle description);

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

inline std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Nested dicts, with bytes for the arrays, but a numpy array of bytes for any weights.
nb::object to_python(State state);

/// As os.fsdecode, so that any path comes through.
nb::str to_text(const std::string& bytes);
nb::list to_texts(const std::vector<std::string>& texts);

// numpy arrays that share the memory, and keep it alive.
nb::object to_array(std::vector<std::int64_t> numbers);
nb::object to_array(const Weights& weights);
nb::object to_bytes(std::shared_ptr<std::byte> data, std::size_t size);
nb::list to_arrays(const std::vector<Field>& fields);

/// By their numbers.
nb::list dtype_names();

/// Makes ringfeed's errors arrive as the classes of the same names in ringfeed._errors.
void register_errors();

}  // namespace ringfeed::python
