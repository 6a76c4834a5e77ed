#include "files.hpp"

#include <fmt/core.h>
#include <nanobind/stl/pair.h>

#include <cstring>
#include <utility>

#include "convert.hpp"
#include "spec/paths.hpp"

namespace ringfeed::python {
namespace {

void add_path(std::string& packed, nb::handle path) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&encoded)) == 0) {
    const nb::python_error error;
    throw ArgumentError(
        fmt::format("The dataset holds something that is not a path: {}", nb::str(error.value()).c_str()));
  }
  const auto bytes = nb::steal<nb::bytes>(encoded);
  if (spec::format_of(bytes.c_str()) == spec::Format::undecoded) {
    throw UnsupportedError(fmt::format("The daemon does not decode {} files.", std::strrchr(bytes.c_str(), '.')));
  }
  packed.append(bytes.c_str(), bytes.size() + 1);
}

nb::bytes pack_paths(nb::handle paths) {
  std::string packed;
  for (const auto path : paths) add_path(packed, path);
  return nb::bytes(packed.data(), packed.size());
}

nb::tuple pack_samples(nb::handle samples) {
  const nb::object int64 = nb::module_::import_("numpy").attr("int64");
  std::string paths;
  std::vector<std::int64_t> labels;
  for (const auto sample : samples) {
    std::pair<nb::object, nb::object> pair;
    if (!nb::try_cast(sample, pair)) {
      throw ArgumentError(
          fmt::format("samples[{}] has too many values or too few for a path and a label.", labels.size()));
    }
    const auto& [path, label] = pair;
    const bool is_plain = PyLong_CheckExact(label.ptr()) || label.type().is(int64);
    if (!is_plain || !nb::try_cast(label, labels.emplace_back())) {
      throw UnsupportedError(fmt::format("The daemon needs 64-bit int labels, and `samples` has labels of type {}.",
                                         nb::inst_name(label).c_str()));
    }
    add_path(paths, path);
  }
  return nb::make_tuple(nb::bytes(paths.data(), paths.size()),
                        nb::bytes(labels.data(), std::span(labels).size_bytes()));
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("pack_paths", &pack_paths);
  module.def("pack_samples", &pack_samples);
}

}  // namespace ringfeed::python
