#include "hooks.hpp"

#include <utility>

namespace ringfeed::python {
namespace {

/// A reference that may be copied and dropped without the GIL.
std::shared_ptr<nb::object> share(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* kept) {
            const nb::gil_scoped_acquire gil;
            delete kept;
          }};
}

class PythonStore : public Store {
 public:
  explicit PythonStore(nb::handle store) : store_(share(store)) {}

  void set(const std::string& key, std::string_view value) override { call("set", key, value); }
  std::string set_once(const std::string& key, std::string_view value) override {
    return call("set_once", key, value).value();
  }
  std::optional<std::string> get(const std::string& key) override { return call("get", key); }
  void erase(const std::string& key) override { call("erase", key); }

 private:
  template <class... Value>
  std::optional<std::string> call(const char* method, const std::string& key, Value... value) const {
    const nb::gil_scoped_acquire gil;
    const auto result = store_->attr(method)(to_text(key), nb::bytes(value.data(), value.size())...);
    if (result.is_none()) return {};
    return to_string(nb::cast<nb::bytes>(result));
  }

  std::shared_ptr<nb::object> store_;
};

/// From all indices in one array, and the sizes of the batches in another.
BatchList to_batches(const nb::tuple& arrays) {
  const auto indices = nb::cast<Vector<std::int64_t>>(arrays[0]);
  const auto sizes = nb::cast<Vector<std::int64_t>>(arrays[1]);
  BatchList list;
  const auto* first = indices.data();
  for (const auto size : span_of(sizes)) {
    list.batches.emplace_back(first, first + size);
    first += size;
  }
  return list;
}

}  // namespace

ClientOptions client_options(const std::string& program) {
  return {.program = program,
          .on_wait =
              [] {
                const nb::gil_scoped_acquire gil;
                if (PyErr_CheckSignals() != 0) throw nb::python_error();
              },
          .on_warning =
              [](const std::string& message) {
                const nb::gil_scoped_acquire gil;
                if (PyErr_WarnEx(PyExc_RuntimeWarning, ("ringfeed: " + message).c_str(), 1) != 0)
                  throw nb::python_error();
              },
          .may_fence =
              [] {
                const nb::gil_scoped_acquire gil;
                return nb::cast<bool>(nb::module_::import_("ringfeed._pinning").attr("may_fence")());
              }};
}

std::shared_ptr<Store> to_store(nb::handle store) {
  return store.is_none() ? nullptr : std::make_shared<PythonStore>(store);
}

Supplied to_supplied(nb::handle supply) {
  Supplied supplied{.whole_batches = nb::cast<bool>(supply.attr("whole_batches"))};
  supplied.open = [supply = share(supply)](std::int64_t epoch) -> Supplied::Reader {
    const nb::gil_scoped_acquire gil;
    return [supply, reader = share(supply->attr("open")(epoch))](std::int64_t count) {
      const nb::gil_scoped_acquire reading;
      return to_batches(nb::cast<nb::tuple>(supply->attr("read")(*reader, count)));
    };
  };
  supplied.keys = [supply = share(supply)](std::span<const std::int64_t> indices) {
    const nb::gil_scoped_acquire gil;
    const auto keys =
        nb::cast<nb::bytes>(supply->attr("take_keys")(to_array(std::vector(indices.begin(), indices.end()))));
    return to_string(keys);
  };
  if (nb::cast<bool>(supply.attr("is_sized"))) {
    supplied.size = [supply = share(supply)] {
      const nb::gil_scoped_acquire gil;
      return nb::cast<std::int64_t>(supply->attr("size")());
    };
  }
  return supplied;
}

}  // namespace ringfeed::python
