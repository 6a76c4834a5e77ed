#pragma once

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

#include <cstdint>
#include <stdexcept>

#include "ringfeed/ringfeed.hpp"

namespace ringfeed {

inline at::ScalarType to_scalar_type(DType dtype) {
  switch (dtype) {
    case DType::uint8:
      return at::kByte;
    case DType::int64:
      return at::kLong;
    case DType::float32:
      return at::kFloat;
    case DType::float64:
      return at::kDouble;
    case DType::boolean:
      return at::kBool;
    case DType::int8:
      return at::kChar;
    case DType::int16:
      return at::kShort;
    case DType::int32:
      return at::kInt;
    case DType::uint16:
      return at::kUInt16;
    case DType::uint32:
      return at::kUInt32;
    case DType::uint64:
      return at::kUInt64;
    case DType::float16:
      return at::kHalf;
    case DType::bfloat16:
      return at::kBFloat16;
    case DType::complex64:
      return at::kComplexFloat;
    case DType::complex128:
      return at::kComplexDouble;
  }
  throw std::logic_error("unknown dtype");
}

/// A tensor over the field's own memory, which stays valid while the tensor or any view of it lives.
/// A field that `needs_pinning` is copied to torch's pinned memory instead, if torch has a GPU.
inline at::Tensor as_tensor(const Field& field) {
  auto tensor = at::from_blob(
      field.data.get(), field.shape, [owner = field.data](void*) mutable { owner.reset(); },
      at::TensorOptions(to_scalar_type(field.dtype)));
  return field.needs_pinning && at::hasCUDA() ? tensor.pin_memory() : tensor;
}

/// Reports one value per sample of `batch`, such as its loss. For a GPU tensor it waits, unlike `OnDevice`'s.
inline void update_weights(Loader& loader, const Batch& batch, const at::Tensor& values) {
  const auto host = values.detach().to(at::kCPU, at::kDouble).contiguous();
  loader.update_weights(batch.indices, std::span(host.const_data_ptr<double>(), host.numel()));
}

inline void set_weights(Loader& loader, const at::Tensor& weights) {
  const auto host = weights.detach().to(at::kCPU, at::kDouble).contiguous();
  loader.set_weights(std::span(host.const_data_ptr<double>(), host.numel()));
}

}  // namespace ringfeed
