#include "sources/array_sources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <utility>

#include "ringfeed/error.hpp"
#include "sources/array.hpp"
#include "sources/elements.hpp"
#include "spec/fingerprint.hpp"

namespace ringfeed::sources {
namespace {

constexpr std::size_t max_field_bytes = std::size_t{1} << 31;
/// Labels are held in memory, and a few bytes of metadata can declare any number.
constexpr std::int64_t max_labels = 1 << 27;

/// A row covers the first axis of each array, and a patch the last ones.
enum class Cut : std::uint8_t { rows, patches };

/// The array's one whole number per row. Empty if it holds something else.
std::vector<std::int64_t> read_labels(const Array& array) {
  const auto& layout = array.layout();
  const auto rows = layout.shape[0];
  if (volume(layout.axes, layout.shape) != rows || rows > max_labels || kind_of(layout.dtype) == 'c') return {};
  const auto read = [&]<class T>(DType dtype, std::vector<T> values) {
    Provenance unused;
    array.read({.extent = layout.shape}, dtype, reinterpret_cast<std::byte*>(values.data()), unused);
    return values;
  };
  const auto count = static_cast<std::size_t>(rows);
  const auto is_whole = [](double value) { return std::abs(value) < 0x1p63 && value == std::trunc(value); };
  if (kind_of(layout.dtype) == 'f' && !std::ranges::all_of(read(DType::float64, std::vector<double>(count)), is_whole))
    return {};
  return read(DType::int64, std::vector<std::int64_t>(count));
}

/// The same box from each of several arrays. Rows are patches of the shape {1}, less that axis.
class Boxes : public Source {
 public:
  Boxes(Cut cut, Patches patches, ChunkPool& pool, bool keep)
      : cut_(cut),
        caller_(cut == Cut::rows ? "Arrays" : "Patches"),
        patches_(std::move(patches)),
        axes_(patches_.shape.size()) {
    ++pool.round;
    if (patches_.dtype.empty()) patches_.dtype.emplace_back();
    for (std::size_t i = 0; i < patches_.paths.size(); ++i) {
      add(std::make_unique<const Array>(patches_.paths[i], pool, keep), patches_.dtype[i % patches_.dtype.size()]);
    }
    size_ = patches_.origins.empty() ? lay_grid() : check_origins();
    pool.limits.check_samples(size_);
    if (cut_ == Cut::rows && parts_.size() > 1) labels_ = read_labels(*parts_[1].array);

    spec::Fingerprint digest;
    for (const auto& part : parts_) {
      const auto& layout = part.array->layout();
      digest.add(dtype_name(layout.dtype)).add(std::as_bytes(std::span(layout.shape)));
    }
    for (const auto* numbers : {&patches_.shape, &patches_.stride, &patches_.origins, &labels_})
      digest.add(std::as_bytes(std::span(*numbers)));
    fingerprint_ = digest.add(caller_).str();
  }

  std::int64_t size() const override { return size_; }
  std::string fingerprint() const override { return fingerprint_; }
  std::span<const std::int64_t> labels() const override { return labels_; }
  std::string title() const override { return patches_.paths.front(); }
  /// Finding out would cost as much as opening it anew, and the decoded chunks are shared either way.
  bool is_current() const override { return false; }

  std::string name_of(std::int64_t index) const override {
    if (cut_ == Cut::rows) return fmt::format("row {} of {}", index, title());
    const auto origin = origin_of(index);
    return fmt::format("the patch at {} of {}", std::span(origin).first(axes_), title());
  }

  SampleType type_of(std::int64_t, spec::Random, cache::Want) const override { return type_; }

  void claim(std::span<const std::int64_t> indices, Claims& claims) const override {
    for (const auto& part : parts_) {
      if (is_mapped(part) || !part.array->needs_claims()) continue;
      const auto& layout = part.array->layout();
      for (const auto index : volume(layout.axes, layout.grid()) == 1 ? indices.first(1) : indices)
        part.array->claim(box_of(part, origin_of(index)), claims);
    }
  }

  Fetched fetch(std::int64_t index, cache::Want) const override {
    for (const auto& part : parts_) {
      if (!is_mapped(part)) part.array->warm(box_of(part, origin_of(index)));
    }
    return {};
  }

  void read(Requests requests, Reading& reading) const override {
    std::bitset<64> done;
    const auto columns = cut_ == Cut::rows ? reading.columns(type_) : Fields();
    for (std::size_t field = 0; field < columns.size(); ++field)
      done[field] = parts_[field].array->read_rows(requests, type_[field].dtype, columns[field].data());
    if (done.count() == parts_.size()) return;

    for (const auto& request : requests) {
      reading.attempt(request.sample, [&] {
        const auto out = reading.place(request.sample, type_);
        Provenance provenance;
        for_each_box(request.index, [&](const Array& array, const Box& box, std::size_t field) {
          if (!done[field]) array.read(box, type_[field].dtype, out[field].data(), provenance);
        });
        if (done.none()) reading.vouch(request.sample, provenance.stamp());
      });
    }
  }

  bool is_unchanged(std::int64_t index, const FileStamp& stamp) const override try {
    if (!stamp.settled) return false;
    Provenance provenance;
    for_each_box(index, [&](const Array& array, const Box& box, std::size_t) { array.trace(box, provenance); });
    return stamp == provenance.stamp();
  } catch (const Error&) {
    return false;  // Reading the sample again reports it.
  }

 private:
  struct Part {
    std::unique_ptr<const Array> array;
    std::size_t first_axis;  // Of those that the patch covers.
    Coords extent;
  };

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) const {
    throw ArgumentError(fmt::format("{}: {}", caller_, fmt::format(message, std::forward<Args>(args)...)));
  }

  std::span<const std::int64_t> covered(const Part& part) const {
    return std::span(part.array->layout().shape).subspan(part.first_axis, axes_);
  }

  void add(std::unique_ptr<const Array> array, const std::optional<DType>& wanted) {
    const auto& layout = array->layout();
    const auto shape = std::span(layout.shape).first(layout.axes);
    if (axes_ > layout.axes) refuse("shape has {} axes, but {} has the shape {}.", axes_, layout.path, shape);
    auto& part = parts_.emplace_back(Part{std::move(array), cut_ == Cut::rows ? 0 : layout.axes - axes_, layout.shape});
    if (!std::ranges::equal(covered(part), covered(parts_.front()))) {
      refuse("the arrays must agree in their {}, but {} has {} and {} has {}.",
             cut_ == Cut::rows ? "number of rows" : "last axes", patches_.paths.front(), covered(parts_.front()),
             layout.path, covered(part));
    }
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      if (patches_.shape[axis] > covered(part)[axis])
        refuse("shape {} does not fit into {}, which has the shape {}.", patches_.shape, layout.path, shape);
      part.extent[part.first_axis + axis] = patches_.shape[axis];
    }

    const auto dtype = wanted.value_or(layout.dtype);
    if (converter(layout.dtype, dtype) == nullptr) {
      refuse("{} holds complex numbers, which {} cannot hold.", layout.path, dtype_name(dtype));
    }
    const auto extent = std::span(part.extent).first(layout.axes).subspan(cut_ == Cut::rows ? 1 : 0);
    const auto bytes = type_.emplace_back(FieldType{dtype, {extent.begin(), extent.end()}}).bytes();
    if (bytes > max_field_bytes)
      refuse("one sample of {} has {} bytes, and the limit is {}.", layout.path, bytes, max_field_bytes);
  }

  /// Returns the number of patches.
  std::int64_t lay_grid() {
    if (patches_.stride.empty()) patches_.stride = patches_.shape;
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      const auto extent = covered(parts_.front())[axis];
      const auto stride = patches_.stride[axis] = std::min(patches_.stride[axis], extent);
      last_origin_[axis] = extent - patches_.shape[axis];
      grid_[axis] = (last_origin_[axis] + stride - 1) / stride + 1;
    }
    return volume(axes_, grid_);
  }

  /// Returns the number of patches.
  std::int64_t check_origins() const {
    const auto shape = covered(parts_.front());
    const auto origins = std::span(patches_.origins);
    for (std::size_t i = 0; i < origins.size(); ++i) {
      const auto axis = i % axes_;
      if (origins[i] >= 0 && origins[i] <= shape[axis] - patches_.shape[axis]) continue;
      refuse("patch {} has the origin {} and the shape {}, and so is not within {}.", i / axes_,
             origins.subspan(i - axis, axes_), patches_.shape, shape);
    }
    return static_cast<std::int64_t>(origins.size() / axes_);
  }

  Coords origin_of(std::int64_t index) const {
    Coords origin{};
    if (!patches_.origins.empty()) {
      std::copy_n(&patches_.origins[static_cast<std::size_t>(index) * axes_], axes_, origin.begin());
      return origin;
    }
    origin = place_of(axes_, grid_, index);
    for (std::size_t axis = 0; axis < axes_; ++axis)
      origin[axis] = std::min(origin[axis] * patches_.stride[axis], last_origin_[axis]);
    return origin;
  }

  Box box_of(const Part& part, const Coords& origin) const {
    Box box{.extent = part.extent};
    std::copy_n(origin.begin(), axes_, &box.origin[part.first_axis]);
    return box;
  }

  template <class Visit>
  void for_each_box(std::int64_t index, Visit visit) const {
    const auto origin = origin_of(index);
    for (std::size_t field = 0; field < parts_.size(); ++field)
      visit(*parts_[field].array, box_of(parts_[field], origin), field);
  }

  bool is_mapped(const Part& part) const { return cut_ == Cut::rows && part.array->is_mapped(); }

  Cut cut_;
  std::string_view caller_;
  Patches patches_;
  std::size_t axes_;
  std::vector<Part> parts_;
  SampleType type_;
  Coords grid_{};
  Coords last_origin_{};
  std::int64_t size_ = 0;
  std::vector<std::int64_t> labels_;
  std::string fingerprint_;
};

}  // namespace

std::shared_ptr<const Source> array_rows(const Arrays& arrays, ChunkPool& pool, bool keep) {
  return std::make_shared<Boxes>(Cut::rows, Patches{.paths = arrays.paths, .shape = {1}, .dtype = arrays.dtype}, pool,
                                 keep);
}

std::shared_ptr<const Source> array_patches(Patches patches, ChunkPool& pool, bool keep) {
  return std::make_shared<Boxes>(Cut::patches, std::move(patches), pool, keep);
}

}  // namespace ringfeed::sources
