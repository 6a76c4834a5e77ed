#pragma once

// The public types' members, for the codec. These names are also the keys in the config file.

#include <boost/describe.hpp>

#include "ringfeed/options.hpp"
#include "spec/batching.hpp"
#include "spec/claim.hpp"

namespace ringfeed {

BOOST_DESCRIBE_ENUM(DType, uint8, int64, float32, float64)
BOOST_DESCRIBE_ENUM(Interpolation, nearest, bilinear, bicubic)
BOOST_DESCRIBE_ENUM(PaddingMode, constant, edge, reflect, symmetric)
BOOST_DESCRIBE_ENUM(OnError, raise, skip)

inline namespace transforms {
BOOST_DESCRIBE_STRUCT(resize, (), (size, interpolation, max_size))
BOOST_DESCRIBE_STRUCT(center_crop, (), (size))
BOOST_DESCRIBE_STRUCT(random_crop, (), (size, padding, pad_if_needed, fill, padding_mode))
BOOST_DESCRIBE_STRUCT(random_resized_crop, (), (size, scale, ratio, interpolation))
BOOST_DESCRIBE_STRUCT(random_horizontal_flip, (), (p))
BOOST_DESCRIBE_STRUCT(random_vertical_flip, (), (p))
BOOST_DESCRIBE_STRUCT(pil_to_tensor, (), ())
BOOST_DESCRIBE_STRUCT(to_tensor, (), ())
BOOST_DESCRIBE_STRUCT(to_dtype, (), (dtype, scale))
BOOST_DESCRIBE_STRUCT(normalize, (), (mean, std))
}  // namespace transforms

BOOST_DESCRIBE_STRUCT(ImageFolder, (), (root, transform, apply_exif_orientation))
BOOST_DESCRIBE_STRUCT(Images, (), (paths, labels, transform, apply_exif_orientation))
BOOST_DESCRIBE_STRUCT(Named, (), (name))
BOOST_DESCRIBE_STRUCT(Listing, (), (classes, paths, labels))

BOOST_DESCRIBE_STRUCT(Sequential, (), ())
BOOST_DESCRIBE_STRUCT(Shuffled, (), ())
// The weights travel apart, so that changing them does not change the sampler.
BOOST_DESCRIBE_STRUCT(Weighted, (), (num_samples, replacement, floor, per_rank))

namespace spec {
BOOST_DESCRIBE_STRUCT(Batching, (), (batch_size, drop_last, even, rank, world_size))
BOOST_DESCRIBE_STRUCT(Claim, (), (topic, value))
}  // namespace spec

}  // namespace ringfeed
