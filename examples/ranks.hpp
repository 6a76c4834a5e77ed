#pragma once

#include <ATen/ATen.h>

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#include <utility>
#include <vector>

/// The processes of one job. LibTorch has no DistributedDataParallel, so this does its part.
///
/// Tensors travel through c10d's store, because torch's wheel lacks the headers that its gloo backend needs.
/// That suits a small model only: give a large one a ProcessGroupNCCL.
class Ranks {
 public:
  c10::intrusive_ptr<c10d::Store> store() const { return store_; }

  /// The sum of all ranks' tensors, added in the same order everywhere.
  at::Tensor sum(const at::Tensor& tensor) {
    const auto own = tensor.contiguous();
    const auto* bytes = static_cast<const std::uint8_t*>(own.const_data_ptr());
    store_->set(key(rank_), std::vector(bytes, bytes + own.nbytes()));
    auto total = at::zeros_like(own);
    for (int rank = 0; rank < size_; ++rank) {
      total += at::from_blob(store_->get(key(rank)).data(), own.sizes(), own.options());
    }
    // Every rank has reached this round, so none still reads the one before.
    store_->deleteKey(std::exchange(last_key_, key(rank_)));
    ++round_;
    return total;
  }

  void average_gradients(const std::vector<at::Tensor>& parameters) {
    std::vector<at::Tensor> gradients;
    gradients.reserve(parameters.size());
    for (const auto& parameter : parameters) gradients.push_back(parameter.grad());
    const auto means = at::unflatten_dense_tensors(sum(at::flatten_dense_tensors(gradients)) / size_, gradients);
    at::_foreach_copy_(gradients, means);
  }

  /// Rank 0 may hold the store, so it leaves last.
  void leave() {
    store_->set(key(rank_), std::vector<std::uint8_t>());
    if (rank_ != 0) return;
    for (int rank = 0; rank < size_; ++rank) store_->wait({key(rank)});
  }

 private:
  static std::string variable(const std::string& name) {
    if (const char* value = std::getenv(name.c_str())) return value;
    throw std::invalid_argument(name + " is not set. Start this program with torchrun --no-python.");
  }

  std::string key(int rank) const { return "sum/" + std::to_string(round_) + "/" + std::to_string(rank); }

  const int rank_ = std::stoi(variable("RANK"));
  const int size_ = std::stoi(variable("WORLD_SIZE"));
  /// torchrun runs the store. Without it, rank 0 does.
  c10::intrusive_ptr<c10d::Store> store_ = c10::make_intrusive<c10d::TCPStore>(
      variable("MASTER_ADDR"),
      c10d::TCPStoreOptions{.port = static_cast<std::uint16_t>(std::stoi(variable("MASTER_PORT"))),
                            .isServer = rank_ == 0 && std::getenv("TORCHELASTIC_RUN_ID") == nullptr});
  std::int64_t round_ = 0;
  std::string last_key_;
};
