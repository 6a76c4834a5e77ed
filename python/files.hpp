#pragma once

#include <nanobind/nanobind.h>

namespace ringfeed::python {

/// Binds the packing of a dataset's list of image files, which may have millions.
void bind_files(nanobind::module_& module);

}  // namespace ringfeed::python
