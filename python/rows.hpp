#pragma once

#include <nanobind/nanobind.h>

namespace ringfeed::python {

/// Binds the gathering of a TensorDataset's rows.
void bind_rows(nanobind::module_& module);

}  // namespace ringfeed::python
