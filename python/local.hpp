#pragma once

#include <nanobind/nanobind.h>

namespace ringfeed::python {

/// Binds what the trainer and its worker processes need to share a ring, and to seed samples.
void bind_local_rings(nanobind::module_& module);

}  // namespace ringfeed::python
