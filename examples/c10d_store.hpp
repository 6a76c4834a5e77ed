#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <torch/csrc/distributed/c10d/Store.hpp>
#include <utility>
#include <vector>

#include "ringfeed/store.hpp"

/// Lets a job's loaders meet across nodes through the c10d store that its ranks already share.
class C10dStore : public ringfeed::Store {
 public:
  explicit C10dStore(c10::intrusive_ptr<c10d::Store> store) : store_(std::move(store)) {}

  void set(const std::string& key, std::string_view value) override { store_->set(key, bytes(value)); }

  std::string set_once(const std::string& key, std::string_view value) override {
    return text(store_->compareSet(key, bytes(""), bytes(value)));
  }

  std::optional<std::string> get(const std::string& key) override {
    if (!store_->check({key})) return {};
    return text(store_->get(key));
  }

  void erase(const std::string& key) override { store_->deleteKey(key); }

 private:
  static std::vector<std::uint8_t> bytes(std::string_view text) { return {text.begin(), text.end()}; }
  static std::string text(const std::vector<std::uint8_t>& bytes) { return {bytes.begin(), bytes.end()}; }

  c10::intrusive_ptr<c10d::Store> store_;
};
