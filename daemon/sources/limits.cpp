#include "sources/limits.hpp"

#include <fmt/format.h>

#include "ringfeed/error.hpp"

namespace ringfeed::sources {

void Limits::check_samples(std::int64_t count) const {
  if (count <= samples) return;
  throw ArgumentError(
      fmt::format("the dataset has {} samples or more, and the limit is {} (limits.samples in the daemon's config).",
                  count, samples));
}

void Limits::check_chunks(const Layout& layout) const {
  const auto bytes = layout.bytes_in(layout.chunk);
  // The chunks of a plain file are ringfeed's own choice.
  if (layout.is_plain() || bytes <= chunk_bytes) return;
  throw DataError(
      fmt::format("a chunk unpacks to {} bytes, and the limit is {}. Use smaller chunks, or raise limits.chunk in the "
                  "daemon's config",
                  bytes, chunk_bytes));
}

}  // namespace ringfeed::sources
