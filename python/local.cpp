#include "local.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "client/local_ring.hpp"
#include "convert.hpp"

namespace ringfeed::python {

void bind_local_rings(nb::module_& module) {
  using client::Lease;
  using client::LocalRing;

  nb::class_<Lease>(module, "Slot")
      .def_prop_ro("number", &Lease::slot)
      .def_prop_ro("was_copied", &Lease::was_copied)
      .def("hand_out", [](Lease& self, std::size_t offset, std::size_t bytes,
                          std::size_t samples) { return to_bytes(self.hand_out(offset, bytes, samples), bytes); })
      .def("share", [](const Lease& self, std::size_t offset, std::size_t bytes) {
        return to_bytes(self.share(offset), bytes);
      });

  nb::class_<LocalRing>(module, "LocalRing")
      .def(nb::init<std::uint32_t, std::size_t>(), Unlocked())
      .def_static("adopt",
                  [](int descriptor, std::uint32_t slots, std::size_t slot_bytes) {
                    // The kernel drops a descriptor for which the receiver has no room.
                    errno = EMFILE;
                    return LocalRing(wire::Fd(descriptor, "receive a ring"), slots, slot_bytes);
                  })
      .def_prop_ro("descriptor", [](const LocalRing& self) { return self.descriptor().get(); })
      .def_prop_ro("slots", [](const LocalRing& self) { return self.ring().slots(); })
      .def_prop_ro("slot_bytes", [](const LocalRing& self) { return self.ring().slot_bytes(); })
      .def("pin", &LocalRing::pin, Unlocked())
      .def("reserve", &LocalRing::reserve)
      .def("memory", [](LocalRing& self, std::uint32_t slot) {
        const auto data = self.open(slot);
        return to_bytes({std::make_shared<wire::Ring>(self.ring()), data.data()}, data.size());
      });

  module.def("become_worker", &client::become_worker);
}

}  // namespace ringfeed::python
