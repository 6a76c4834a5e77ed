#include "rows.hpp"

#include "client/row_copier.hpp"
#include "convert.hpp"

namespace ringfeed::python {
namespace {

/// By its address, since an export through DLPack or numpy would take longer than a small batch's copying.
std::span<std::byte> memory_of(nb::handle tensor) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* data = reinterpret_cast<std::byte*>(nb::cast<std::uintptr_t>(tensor.attr("data_ptr")()));
  return {data, nb::cast<std::size_t>(tensor.attr("nbytes"))};
}

}  // namespace

void bind_rows(nb::module_& module) {
  nb::class_<client::RowCopier>(module, "RowCopier")
      .def(nb::init())
      .def("copy", [](client::RowCopier& self, const nb::list& tensors, const Vector<std::int64_t>& rows,
                      const nb::list& results) {
        std::vector<client::RowCopy> arrays;
        for (std::size_t i = 0; i < tensors.size() && rows.size() > 0; ++i) {
          const auto result = memory_of(results[i]);
          arrays.push_back({memory_of(tensors[i]), result.size() / rows.size(), result.data()});
        }
        const nb::gil_scoped_release release;
        self.copy(arrays, span_of(rows));
      });
}

}  // namespace ringfeed::python
