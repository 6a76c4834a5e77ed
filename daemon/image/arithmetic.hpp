#pragma once

// The C library's sin, exp and log may differ in their last bit from CPU to CPU. These are built from operations that
// IEEE 754 fixes, so they give the same bits everywhere.

#include <cstdint>

#include "spec/random.hpp"

namespace ringfeed::image {

/// Exact at multiples of 90.
double sin_degrees(double angle);
double cos_degrees(double angle);

/// exp(-x * x / 2)
double bell(double x);

double uniform(double low, double high, spec::Random& random);

/// A number whose logarithm is uniform.
double log_uniform(double low, double high, spec::Random& random);

/// The middle of one of 65,536 equally likely parts of the standard normal distribution.
float normal_quantile(std::uint16_t part);

}  // namespace ringfeed::image
