#pragma once

#include "image/entry_points.hpp"
#include "image/jpeg_scan.hpp"

namespace ringfeed::image {

/// Finds the entry points at `columns` in the first `rows` rows of MCUs. Throws IrregularScan.
EntryPoints survey(const ScanLayout& layout, const ScanBits& bits, int rows, std::vector<int> columns);

}  // namespace ringfeed::image
