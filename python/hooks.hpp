#pragma once

// Lets the client library call into Python. Making a hook needs the GIL. Calling or dropping one takes it.

#include <memory>
#include <string>

#include "convert.hpp"

namespace ringfeed::python {

/// Options that let Ctrl-C end a wait, and turn warnings into Python's.
ClientOptions client_options(const std::string& program);

/// Wraps an object with Store's methods. None gives null.
std::shared_ptr<Store> to_store(nb::handle store);

/// Wraps a ringfeed._supply.Supply.
Supplied to_supplied(nb::handle supply);

}  // namespace ringfeed::python
