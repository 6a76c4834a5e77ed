#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "sources/source.hpp"

namespace ringfeed::sources {

/// `parts` laid end to end: all their samples, or those at `chosen`. Throws ArgumentError for an index beyond them.
std::shared_ptr<const Source> composite(std::vector<std::shared_ptr<const Source>> parts,
                                        std::optional<std::vector<std::int64_t>> chosen);

}  // namespace ringfeed::sources
