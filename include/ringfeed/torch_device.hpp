#pragma once

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <cstdint>
#include <deque>
#include <exception>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "ringfeed/torch.hpp"

namespace ringfeed {

struct DeviceBatch {
  std::vector<at::Tensor> fields;
  std::vector<std::int64_t> indices;
  std::uint64_t seed = 0;

  const at::Tensor& operator[](std::size_t field) const { return fields.at(field); }
  std::size_t size() const { return indices.size(); }
};

/// A loader's batches on a device. Each range-for is one epoch. For a GPU it pins the loader's ring, and copies each
/// batch one step ahead on a side stream. A batch counts as delivered only at its turn, and is for use on the stream
/// that is current then. The loader must outlive this object, which is for one thread.
class OnDevice {
 public:
  class Iterator {
   public:
    using value_type = DeviceBatch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(OnDevice& owner) : owner_(&owner), epoch_(owner.loader_.iterate()) { ++*this; }
    DeviceBatch& operator*() const { return *batch_; }
    Iterator& operator++() {
      batch_.reset();
      batch_ = owner_->next(epoch_);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !batch_; }

   private:
    OnDevice* owner_;
    Epoch epoch_;
    mutable std::optional<DeviceBatch> batch_;
  };

  OnDevice(Loader& loader, at::Device device) : loader_(loader), device_(device) {
    if (!device.is_cuda()) return;
    const c10::impl::VirtualGuardImpl cuda(at::kCUDA);
    if (!device.has_index()) device_ = cuda.getDevice();
    side_ = cuda.getStreamFromGlobalPool(device_, true);
    loader.set_pin_memory(true);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    try {
      flush();
    } catch (const std::exception& error) {
      TORCH_WARN("ringfeed: the last reports of weights were refused: ", error.what());
    }
  }

  /// It ends any earlier range.
  Iterator begin() {
    uploads_.clear();
    return Iterator(*this);
  }
  std::default_sentinel_t end() const { return {}; }

  /// Reports one value per sample, without waiting for the GPU that they are on. The loader gets them by the epoch's
  /// end, and checks them then.
  void update_weights(const DeviceBatch& batch, const at::Tensor& values) {
    Report report{batch.indices, values.detach().to(at::kCPU, at::kDouble, values.is_cuda(), true), loader_.stamp()};
    if (values.is_cuda()) report.done.emplace(at::kCUDA).record(current_stream(values.device()));
    reports_.push_back(std::move(report));
    while (!reports_.empty() && (!reports_.front().done || reports_.front().done->query())) hand_over();
  }

  /// Waits for those reports and gives them to the loader. Call it before the loader's `sync` or `state` mid-epoch.
  void flush() {
    while (!reports_.empty()) hand_over();
  }

 private:
  struct Upload {
    Batch source;
    std::vector<at::Tensor> copies;
    std::optional<c10::Event> done;
    std::exception_ptr failure;
  };

  struct Report {
    std::vector<std::int64_t> indices;
    at::Tensor values;
    Stamp stamp;
    std::optional<c10::Event> done;
  };

  static c10::Stream current_stream(at::Device gpu) { return c10::impl::VirtualGuardImpl(at::kCUDA).getStream(gpu); }

  void hand_over() {
    const auto report = std::move(reports_.front());
    reports_.pop_front();
    if (report.done) report.done->synchronize();
    const auto values = report.values.contiguous();
    loader_.update_weights(report.indices, std::span(values.const_data_ptr<double>(), values.numel()), report.stamp);
  }

  bool start_upload(Epoch& epoch) {
    if (epoch.at_boundary()) flush();
    Upload upload;
    try {
      auto batch = epoch.look_ahead();
      if (!batch) return false;
      upload.source = std::move(*batch);
    } catch (const DataError&) {
      if (epoch.held() == uploads_.size()) throw;
      upload.failure = std::current_exception();
    }
    const c10::OptionalStreamGuard on_side(side_);
    for (const auto& field : upload.source.fields) {
      upload.copies.push_back(as_tensor(field).to(device_, side_.has_value()));
    }
    if (side_) upload.done.emplace(at::kCUDA).record(*side_);
    uploads_.push_back(std::move(upload));
    return true;
  }

  std::optional<DeviceBatch> next(Epoch& epoch) {
    while (uploads_.size() < (side_ ? 2 : 1) && start_upload(epoch)) {
    }
    if (uploads_.empty()) return {};
    auto upload = std::move(uploads_.front());
    uploads_.pop_front();
    if (upload.failure) {
      epoch.discard();
      std::rethrow_exception(upload.failure);
    }
    if (upload.done) {
      upload.done->synchronize();  // The side stream never waits for the training step.
      for (const auto& copy : upload.copies) copy.record_stream(current_stream(device_));
      const CopiesDone done;
      upload.source.fields.clear();
    }
    epoch.advance();
    return DeviceBatch{std::move(upload.copies), std::move(upload.source.indices), upload.source.seed};
  }

  Loader& loader_;
  at::Device device_;
  std::optional<c10::Stream> side_;
  std::deque<Upload> uploads_;
  std::deque<Report> reports_;
};

}  // namespace ringfeed
