#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "wire/fd.hpp"

namespace ringfeed::wire {

/// Bytes that can never change, in a sealed memfd. Processes pass it on without a copy. Safe to share among threads.
class Blob {
 public:
  /// No bytes, and no descriptor.
  Blob() = default;
  /// Takes a peer's memfd. Throws unless it is sealed.
  explicit Blob(Fd memory);
  static Blob copy_of(std::span<const std::byte> bytes);
  static Blob copy_of(std::string_view bytes) { return copy_of(std::as_bytes(std::span(bytes))); }

  explicit operator bool() const { return state_ != nullptr; }
  Fd fd() const;
  std::size_t size() const;

  /// Maps the bytes at first use. They stay while a copy of the blob lives.
  std::span<const std::byte> bytes() const;
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes().data()), size() / sizeof(T)};
  }

  /// Equal for equal bytes, on any machine. Reads them once.
  std::string fingerprint() const;
  /// Equal for the same memfd, among those that are open on this machine. Reads nothing.
  std::string identity() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Makes a blob piece by piece.
class BlobWriter {
 public:
  /// A `blank` memfd is written over from its start. It must not be larger than what will be appended.
  explicit BlobWriter(Fd blank = {}) : memory_(std::move(blank)) {}

  void append(std::span<const std::byte> bytes);
  Blob finish() &&;

 private:
  Fd memory_;
};

}  // namespace ringfeed::wire
