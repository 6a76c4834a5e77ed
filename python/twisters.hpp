#pragma once

#include <nanobind/nanobind.h>

namespace ringfeed::python {

/// Seeding of the generators that a Python dataset draws from.
void bind_twisters(nanobind::module_& module);

}  // namespace ringfeed::python
