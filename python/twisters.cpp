#include "twisters.hpp"

#include <cstring>
#include <span>

#include "convert.hpp"

namespace ringfeed::python {
namespace {

/// Fills the states of two Mersenne twisters with SplitMix64.
void seed_twisters(std::uint64_t seed, nb::handle first, nb::handle second) {
  const auto mix = [](std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  };
  auto counter = mix(seed);
  for (const auto words : {first, second}) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(words.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
    const std::span bytes(static_cast<std::byte*>(buffer.buf), static_cast<std::size_t>(buffer.len));
    for (std::size_t at = 0; at + sizeof counter <= bytes.size(); at += sizeof counter) {
      const auto bits = mix(counter += 0x9E3779B97F4A7C15);
      std::memcpy(&bytes[at], &bits, sizeof bits);
    }
    PyBuffer_Release(&buffer);
  }
}

}  // namespace

void bind_twisters(nb::module_& module) { module.def("seed_twisters", &seed_twisters); }

}  // namespace ringfeed::python
