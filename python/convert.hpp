#pragma once

// Between Python's objects and the client library's. All of it needs the GIL, unless it says otherwise.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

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
template <class T>
T from_python(nb::handle description);

/// As os.fsdecode, so that any path comes through.
nb::str to_text(const std::string& bytes);
nb::list to_texts(const std::vector<std::string>& texts);

// numpy arrays that share the memory, and keep it alive.
nb::object to_array(std::vector<std::int64_t> numbers);
nb::object to_array(const Weights& weights);
/// A list of the fields, and the indices.
nb::tuple to_arrays(Batch batch);

/// Options that let Ctrl-C end a wait, and turn warnings into Python's. Their hooks take the GIL themselves.
ClientOptions client_options(const std::string& program);
/// Wraps an object with Store's methods. The result takes the GIL itself. None gives null.
std::shared_ptr<Store> to_store(nb::handle store);

/// Makes ringfeed's errors arrive as the classes of the same names in ringfeed._errors.
void register_errors();

}  // namespace ringfeed::python
