#pragma once

// The blobs that messages refer to. What passes validation is also carried out, but no path in it is ever opened.

#include "target.hpp"

namespace ringfeed::fuzz {

void read_dataset(std::string_view blob);
Seeds datasets();

/// Takes a dataset's tree alone. In a blob its size comes first, which most mutations would make wrong.
void read_transforms(std::string_view bytes);
Seeds transform_lists();

void read_sampler(std::string_view blob);
Seeds samplers();

void read_state(std::string_view blob);
Seeds states();

}  // namespace ringfeed::fuzz
