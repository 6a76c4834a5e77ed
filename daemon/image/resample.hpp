#pragma once

#include <functional>

#include "image/pixels.hpp"
#include "image/taps.hpp"

namespace ringfeed::image {

/// Takes each row of a result once, in any order.
using RowSink = std::function<void(int y, const PlanarRow& row)>;

/// Filters `source`, which holds the taps' needed inputs, across and then down. Gives the same bytes on every CPU.
void resample(Pixels source, const Taps& rows, const Taps& columns, Scratch& scratch, const RowSink& sink);

}  // namespace ringfeed::image
