#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace ringfeed::spec {

/// A 128-bit digest of a sequence of parts, which is the same on every machine.
class Fingerprint {
 public:
  Fingerprint();

  Fingerprint& add(std::span<const std::byte> part);
  Fingerprint& add(std::string_view part) { return add(std::as_bytes(std::span(part))); }

  /// The digest in hexadecimal.
  std::string str() const;

 private:
  std::shared_ptr<void> state_;
};

/// The start of a digest, which is enough for a person to tell two apart.
inline std::string abbreviate(const std::string& digest) { return digest.substr(0, 16); }

}  // namespace ringfeed::spec
