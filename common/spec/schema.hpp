#pragma once

// The public types' members, for the codec. These names are also the keys in the config file.

#include <boost/describe.hpp>

#include "ringfeed/options.hpp"
#include "ringfeed/state.hpp"
#include "spec/batching.hpp"
#include "spec/claim.hpp"

namespace ringfeed {

BOOST_DESCRIBE_ENUM(DType, uint8, int64, float32, float64, boolean, int8, int16, int32, uint16, uint32, uint64, float16,
                    complex64, complex128, bfloat16)
BOOST_DESCRIBE_ENUM(Interpolation, nearest, bilinear, bicubic)
BOOST_DESCRIBE_ENUM(PaddingMode, constant, edge, reflect, symmetric)
BOOST_DESCRIBE_ENUM(AutoAugmentPolicy, imagenet, cifar10, svhn)
BOOST_DESCRIBE_ENUM(OnError, raise, skip)
BOOST_DESCRIBE_ENUM(Quota, min, mean, max)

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
BOOST_DESCRIBE_STRUCT(pad, (), (padding, fill, padding_mode))
BOOST_DESCRIBE_STRUCT(color_jitter, (), (brightness, contrast, saturation, hue))
BOOST_DESCRIBE_STRUCT(grayscale, (), (num_output_channels))
BOOST_DESCRIBE_STRUCT(random_grayscale, (), (p))
BOOST_DESCRIBE_STRUCT(random_invert, (), (p))
BOOST_DESCRIBE_STRUCT(random_posterize, (), (bits, p))
BOOST_DESCRIBE_STRUCT(random_solarize, (), (threshold, p))
BOOST_DESCRIBE_STRUCT(random_autocontrast, (), (p))
BOOST_DESCRIBE_STRUCT(random_equalize, (), (p))
BOOST_DESCRIBE_STRUCT(random_adjust_sharpness, (), (sharpness_factor, p))
BOOST_DESCRIBE_STRUCT(gaussian_blur, (), (kernel_size, sigma))
BOOST_DESCRIBE_STRUCT(random_rotation, (), (degrees, interpolation, expand, center, fill))
BOOST_DESCRIBE_STRUCT(random_affine, (), (degrees, translate, scale, shear, interpolation, fill, center))
BOOST_DESCRIBE_STRUCT(random_erasing, (), (p, scale, ratio, value, random))
BOOST_DESCRIBE_STRUCT(auto_augment, (), (policy, interpolation, fill, v1))
BOOST_DESCRIBE_STRUCT(rand_augment, (), (num_ops, magnitude, num_magnitude_bins, interpolation, fill, v1))
BOOST_DESCRIBE_STRUCT(trivial_augment_wide, (), (num_magnitude_bins, interpolation, fill, v1))
BOOST_DESCRIBE_STRUCT(channels_last, (), ())
BOOST_DESCRIBE_STRUCT(compose, (), (transforms))
BOOST_DESCRIBE_STRUCT(random_apply, (), (transforms, p))
BOOST_DESCRIBE_STRUCT(random_choice, (), (transforms, p))
BOOST_DESCRIBE_STRUCT(views, (), (transforms))
}  // namespace transforms

BOOST_DESCRIBE_STRUCT(ImageFolder, (), (root, transform, apply_exif_orientation))
BOOST_DESCRIBE_STRUCT(Images, (), (paths, labels, transform, apply_exif_orientation))
BOOST_DESCRIBE_STRUCT(Shards, (), (pattern, transform, apply_exif_orientation))
BOOST_DESCRIBE_STRUCT(RawImages, (), (pixels, channels, height, width, labels, transform))
BOOST_DESCRIBE_STRUCT(Arrays, (), (paths, dtype))
BOOST_DESCRIBE_STRUCT(Patches, (), (paths, shape, stride, origins, dtype))
BOOST_DESCRIBE_STRUCT(Named, (), (name))
BOOST_DESCRIBE_STRUCT(Indices, (), (size, labels, fingerprint))
BOOST_DESCRIBE_STRUCT(Concat, (), (datasets))
BOOST_DESCRIBE_STRUCT(Subset, (), (datasets, indices))
BOOST_DESCRIBE_STRUCT(Listing, (), (classes, paths, labels))

// Checkpoints hold a fingerprint of the encoded sampler, so a change here needs a new State::version.
BOOST_DESCRIBE_STRUCT(Sequential, (), ())
BOOST_DESCRIBE_STRUCT(Shuffled, (), ())
// The weights travel apart, so that changing them does not change the sampler.
BOOST_DESCRIBE_STRUCT(Weighted, (), (num_samples, replacement, floor, per_rank))
BOOST_DESCRIBE_STRUCT(Balanced, (), (labels, per_class))
BOOST_DESCRIBE_STRUCT(Grouped, (), (groups, weights))
BOOST_DESCRIBE_STRUCT(Bucketed, (), (lengths, max_length))
BOOST_DESCRIBE_STRUCT(IndexList, (), (indices))
BOOST_DESCRIBE_STRUCT(BatchList, (), (batches))
BOOST_DESCRIBE_STRUCT(Supplied, (), (whole_batches))

BOOST_DESCRIBE_STRUCT(StoredOrder, (), (list, units, first_step, first_position, last, keys))
BOOST_DESCRIBE_STRUCT(State, (),
                      (version, dataset, dataset_size, sampler, global_batch, drop_last, even, rank, world_size, seed,
                       epoch, step, weights, epoch_weights, order))

namespace spec {
BOOST_DESCRIBE_STRUCT(Batching, (), (batch_size, drop_last, even, rank, world_size))
BOOST_DESCRIBE_STRUCT(Claim, (), (topic, value))
}  // namespace spec

}  // namespace ringfeed
