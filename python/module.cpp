// ringfeed._core: the client library, for the Python package alone. Its types are in ringfeed/_core.pyi.
//
// Every call into a loader releases the GIL first. A thread that waits inside the loader holds the loader's mutex
// and takes the GIL to look for signals, so the opposite order would deadlock.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "convert.hpp"
#include "files.hpp"
#include "hooks.hpp"
#include "local.hpp"
#include "rows.hpp"
#include "spec/fingerprint.hpp"
#include "spec/rules.hpp"
#include "twisters.hpp"

namespace ringfeed::python {
namespace {

using namespace nb::literals;

template <class Call>
auto unlocked(Call call) {
  const nb::gil_scoped_release release;
  return call();
}

Sampler to_sampler(nb::handle description, const std::optional<Vector<double>>& weights) {
  if (nb::hasattr(description, "whole_batches")) return to_supplied(description);
  auto sampler = from_python<Sampler>(description);
  if (weights) std::get<Weighted>(sampler).weights.assign(weights->data(), weights->data() + weights->size());
  return sampler;
}

void bind_options(nb::module_& module) {
  const auto optional = nb::for_setter(nb::arg().none());
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* self, nb::handle dataset, nb::handle sampler, const std::optional<Vector<double>>& weights,
             nb::handle on_error, std::optional<double> timeout, const nb::bytes& program) {
            new (self) Options{.dataset = from_python<Dataset>(dataset),
                               .sampler = to_sampler(sampler, weights),
                               .on_error = from_python<OnError>(on_error),
                               .timeout = timeout ? std::optional(Seconds(*timeout)) : std::nullopt,
                               .client = client_options(to_string(program))};
          },
          "dataset"_a, "sampler"_a, "weights"_a.none(), "on_error"_a.none(), "timeout"_a.none(), "program"_a)
      .def_rw("batch_size", &Options::batch_size)
      .def_rw("drop_last", &Options::drop_last)
      .def_rw("distributed", &Options::distributed, optional)
      .def_rw("rank", &Options::rank, optional)
      .def_rw("world_size", &Options::world_size, optional)
      .def_rw("job", &Options::job)
      .def_rw("name", &Options::name)
      .def_rw("seed", &Options::seed, optional)
      .def_rw("default_seed", &Options::default_seed, optional)
      .def_rw("even", &Options::even)
      .def_rw("cache", &Options::cache)
      .def_rw("stack", &Options::stack);
}

template <class Real>
void bind_weights(nb::class_<Loader>& loader) {
  loader.def(
      "set_weights", [](Loader& self, const Vector<Real>& weights) { self.set_weights(span_of(weights)); },
      "weights"_a.noconvert(), Unlocked());
  loader.def(
      "update_weights",
      [](Loader& self, const Vector<std::int64_t>& indices, const Vector<Real>& values,
         std::optional<std::uint64_t> stamp) {
        self.update_weights(span_of(indices), span_of(values), stamp ? std::optional(Stamp{*stamp}) : std::nullopt);
      },
      "indices"_a.noconvert(), "values"_a.noconvert(), "stamp"_a = nb::none(), Unlocked());
}

nb::dict to_dict(const Stats& stats) {
  nb::dict dict;
  dict["epochs"] = stats.epochs;
  dict["batches"] = stats.batches;
  dict["samples"] = stats.samples;
  dict["skipped"] = stats.skipped;
  dict["copied"] = stats.copied;
  dict["wait_seconds"] = stats.wait_seconds;
  dict["sync_seconds"] = stats.sync_seconds;
  return dict;
}

/// The fields, the indices, the seed, and whether the epoch is now at a boundary, which saves a call for each batch.
template <class Fetch>
nb::object fetched(Epoch& epoch, Fetch fetch) {
  auto [batch, at_boundary] = unlocked([&] {
    std::optional<Batch> got = fetch();
    return std::pair(std::move(got), epoch.at_boundary());
  });
  if (!batch) return nb::none();
  return nb::make_tuple(to_arrays(batch->fields), to_array(std::move(batch->indices)), batch->seed, at_boundary);
}

void bind_epoch(nb::module_& module) {
  nb::class_<Epoch>(module, "Epoch")
      .def("next", [](Epoch& self) { return fetched(self, [&] { return self.next(); }); })
      .def("look_ahead", [](Epoch& self) { return fetched(self, [&] { return self.look_ahead(); }); })
      .def("substitute",
           [](Epoch& self, std::size_t batch, std::int64_t sample, int attempt) {
             return fetched(self, [&] { return self.substitute(batch, sample, attempt); });
           })
      .def(
          "advance",
          [](Epoch& self, std::int64_t skipped, bool copied, double waited) {
            self.advance({.skipped = skipped, .copied = copied ? 1 : 0, .wait_seconds = waited});
            return self.at_boundary();
          },
          Unlocked())
      .def("keys",
           [](Epoch& self) {
             const auto keys = unlocked([&] { return self.keys(); });
             return nb::bytes(keys.data(), keys.size());
           })
      .def("discard", &Epoch::discard, Unlocked())
      .def("rewind", &Epoch::rewind, Unlocked())
      .def("held", &Epoch::held, Unlocked())
      .def("has_begun", &Epoch::has_begun, Unlocked())
      .def("at_boundary", &Epoch::at_boundary, Unlocked());
}

void bind_loader(nb::module_& module) {
  nb::class_<Loader> loader(module, "Loader");
  loader.def("__init__", [](Loader* self, Options& options) { new (self) Loader(std::move(options)); })
      .def("iterate", &Loader::iterate)
      .def("preview", &Loader::preview, Unlocked())
      .def("peek", [](Loader& self) { return to_arrays(unlocked([&] { return self.peek(); }).fields); })
      .def(
          "peek_order", [](Loader& self) { return self.peek_order().batches; }, Unlocked())
      .def("state", [](Loader& self) { return to_python(unlocked([&] { return self.state(); })); })
      .def("load_state",
           [](Loader& self, nb::handle description) {
             const auto state = from_python<State>(description);
             unlocked([&] { self.load_state(state); });
           })
      .def("set_sampler",
           [](Loader& self, nb::handle description) {
             auto sampler = to_sampler(description, {});
             unlocked([&] { self.set_sampler(std::move(sampler)); });
           })
      .def("set_stack", &Loader::set_stack, Unlocked())
      .def("set_pin_memory", &Loader::set_pin_memory, Unlocked())
      .def("size", &Loader::size, Unlocked())
      .def("num_samples", &Loader::num_samples, Unlocked())
      .def("dataset_size", &Loader::dataset_size, Unlocked())
      .def("rank", &Loader::rank, Unlocked())
      .def("world_size", &Loader::world_size, Unlocked())
      .def("epoch", &Loader::epoch, Unlocked())
      .def("set_epoch", &Loader::set_epoch, Unlocked())
      .def(
          "stamp", [](Loader& self) { return static_cast<std::uint64_t>(self.stamp()); }, Unlocked())
      .def("weights", [](Loader& self) { return to_array(unlocked([&] { return self.weights(); })); })
      .def("sync", &Loader::sync, Unlocked())
      .def("set_dataset",
           [](Loader& self, nb::handle description) {
             auto dataset = from_python<Dataset>(description);
             unlocked([&] { self.set_dataset(std::move(dataset)); });
           })
      .def(
          "place",
          [](Loader& self, int rank, int world_size, nb::handle store) {
            const auto wrapped = to_store(store);
            unlocked([&] { self.place(rank, world_size, wrapped); });
          },
          "rank"_a, "world_size"_a, "store"_a.none())
      .def("stats", [](Loader& self) { return to_dict(unlocked([&] { return self.stats(); })); })
      .def("close", &Loader::close, Unlocked());
  bind_weights<double>(loader);
  bind_weights<float>(loader);
}

void bind_functions(nb::module_& module) {
  module.def(
      "check_sampler",
      [](nb::handle sampler, const std::optional<Vector<double>>& weights) {
        spec::validate(to_sampler(sampler, weights));
      },
      "sampler"_a, "weights"_a.none());
  module.def("check_dataset", [](nb::handle dataset) { spec::validate(from_python<Dataset>(dataset)); });
  module.def(
      "fingerprint",
      [](const Vector<std::uint8_t>& bytes) { return spec::Fingerprint().add(std::as_bytes(span_of(bytes))).str(); },
      Unlocked());
  module.def("clear_uploaded", [](nb::list tensors) {
    const CopiesDone done;
    tensors.clear();
  });
  module.attr("__version__") = RINGFEED_VERSION;
  module.attr("MAX_SUBSTITUTES") = spec::max_substitutes;
  module.def("dtype_names", &dtype_names);
  module.def("list_folder", [](const nb::bytes& root, const nb::bytes& program) {
    const auto path = to_string(root);
    const auto client = client_options(to_string(program));
    auto listing = unlocked([&] { return list_folder(path, client); });
    return nb::make_tuple(to_texts(listing.classes), to_texts(listing.paths), to_array(std::move(listing.labels)));
  });
}

}  // namespace
}  // namespace ringfeed::python

NB_MODULE(_core, module) {
  // Loaders that are still alive when the interpreter exits are not leaks: the kernel closes their sockets.
  nanobind::set_leak_warnings(false);
  ringfeed::python::register_errors();
  ringfeed::python::bind_options(module);
  ringfeed::python::bind_epoch(module);
  ringfeed::python::bind_loader(module);
  ringfeed::python::bind_local_rings(module);
  ringfeed::python::bind_functions(module);
  ringfeed::python::bind_files(module);
  ringfeed::python::bind_rows(module);
  ringfeed::python::bind_twisters(module);
}
