// train_ddp.py's job in C++: each epoch draws its samples in proportion to their latest losses.
//
//   torchrun --nproc-per-node 2 --no-python train_libtorch FOLDER [EPOCHS]
//
// FOLDER holds train/CLASS/* and val/CLASS/*. Without torchrun, set RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT.

#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/pooling.h>
#include <torch/optim/adam.h>

#include <cmath>
#include <cstdio>
#include <exception>
#include <memory>
#include <numbers>
#include <stdexcept>
#include <string>

#include "c10d_store.hpp"
#include "ranks.hpp"
#include "ringfeed/torch.hpp"

namespace {

namespace nn = torch::nn;

nn::Sequential make_model(std::int64_t classes) {
  const auto conv = [](int in, int out, int stride) {
    return nn::Conv2d(nn::Conv2dOptions(in, out, 3).stride(stride).padding(1));
  };
  return nn::Sequential(conv(3, 16, 2), nn::ReLU(), conv(16, 32, 2), nn::ReLU(), conv(32, 32, 1), nn::ReLU(),
                        nn::AdaptiveMaxPool2d(1), nn::Flatten(), nn::Linear(32, classes));
}

/// Runs one epoch, and returns each class's share of all ranks' samples.
at::Tensor train(nn::Sequential& model, torch::optim::Optimizer& optimizer, ringfeed::Loader& loader, Ranks& ranks,
                 std::int64_t classes) {
  auto drawn = at::zeros(classes);
  for (const auto& batch : loader) {
    const auto images = ringfeed::as_tensor(batch[0]);
    const auto labels = ringfeed::as_tensor(batch[1]);
    const auto losses = at::cross_entropy_loss(model->forward(images), labels, {}, at::Reduction::None);
    optimizer.zero_grad();
    losses.mean().backward();
    ranks.average_gradients(model->parameters());
    optimizer.step();
    ringfeed::update_weights(loader, batch, losses);  // Every rank's reports shape the next epoch.
    drawn += labels.bincount({}, classes);
  }
  drawn = ranks.sum(drawn);
  return drawn / drawn.sum();
}

/// Returns a row of each class's right answers and a row of its samples, over all ranks.
at::Tensor evaluate(nn::Sequential& model, ringfeed::Loader& loader, Ranks& ranks, std::int64_t classes) {
  const torch::NoGradGuard no_grad;
  auto counts = at::zeros({2, classes});
  for (const auto& batch : loader) {
    const auto labels = ringfeed::as_tensor(batch[1]);
    const auto answers = model->forward(ringfeed::as_tensor(batch[0])).argmax(1);
    counts[0] += labels.masked_select(answers == labels).bincount({}, classes);
    counts[1] += labels.bincount({}, classes);
  }
  return ranks.sum(counts);
}

void run(const std::string& folder, int epochs) {
  using namespace ringfeed::transforms;
  Ranks ranks;
  at::manual_seed(0);  // The same on all ranks, so that they start with the same model.

  const normalize centre{.mean = {0.5}, .std = {0.25}};
  const ringfeed::ImageFolder train_set{
      .root = folder + "/train",
      .transform = {random_resized_crop{.size = 32, .scale = {0.7, 1}}, random_horizontal_flip{}, to_tensor{}, centre}};
  const ringfeed::ImageFolder val_set{.root = folder + "/val",
                                      .transform = {resize{32}, center_crop{32}, to_tensor{}, centre}};
  const auto store = std::make_shared<C10dStore>(ranks.store());  // Needed only for several nodes.
  ringfeed::Loader loader(
      {.dataset = train_set, .batch_size = 32, .sampler = ringfeed::Weighted{.floor = 0.3}, .store = store, .seed = 0});
  // even = false: no padding, so every held-out image counts once.
  ringfeed::Loader val_loader(
      {.dataset = val_set, .batch_size = 64, .distributed = true, .store = store, .even = false});

  const auto listing = ringfeed::list_folder(train_set.root);
  const auto classes = std::ssize(listing.classes);
  const auto rare = at::tensor(listing.labels).bincount().argmin().item<std::int64_t>();
  const auto* rare_name = listing.classes[rare].c_str();
  auto model = make_model(classes);
  constexpr double rate = 3e-3;
  torch::optim::Adam optimizer(model->parameters(), rate);

  for (int epoch = 0; epoch < epochs; ++epoch) {
    optimizer.param_groups().front().options().set_lr(rate * (1 + std::cos(std::numbers::pi * epoch / epochs)) / 2);
    const auto waited = loader.stats().wait_seconds;
    const auto mix = train(model, optimizer, loader, ranks, classes);
    const auto counts = evaluate(model, val_loader, ranks, classes);
    if (loader.rank() != 0) continue;
    const auto percent = [](const at::Tensor& share) { return 100 * share.item<double>(); };
    std::printf("epoch %d | drew %s %3.0f%% | accuracy %3.0f%%, on %s %3.0f%% | waited %.2f s\n", epoch, rare_name,
                percent(mix[rare]), percent(counts[0].sum() / counts[1].sum()), rare_name,
                percent(counts[0][rare] / counts[1][rare]), loader.stats().wait_seconds - waited);
  }
  ranks.leave();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) throw std::invalid_argument("expected FOLDER [EPOCHS]");
  run(argv[1], argc == 3 ? std::stoi(argv[2]) : 10);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "train_libtorch: %s\n", error.what());
  return 1;
}
