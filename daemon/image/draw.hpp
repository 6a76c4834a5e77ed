#pragma once

// Makes the choices of each step for one image, with torchvision's arithmetic and distributions. The steps are valid.
// An image that does not suit them is a DataError.

#include <optional>
#include <span>

#include "image/draft.hpp"
#include "spec/random.hpp"

namespace ringfeed::image {

/// Passes over `views`, whose steps each need a copy of the draft.
void draw(std::span<const Transform> steps, spec::Random& random, Draft& draft);

/// The extent that `steps` give to every image, if there is one. `extent` is that of every input, if there is one.
std::optional<Extent> fixed_extent_of(std::span<const Transform> steps, std::optional<Extent> extent = {});

void draw(const resize& step, spec::Random& random, Draft& draft);
void draw(const center_crop& step, spec::Random& random, Draft& draft);
void draw(const random_crop& step, spec::Random& random, Draft& draft);
void draw(const random_resized_crop& step, spec::Random& random, Draft& draft);
void draw(const pad& step, spec::Random& random, Draft& draft);
void draw(const random_erasing& step, spec::Random& random, Draft& draft);

void draw(const random_rotation& step, spec::Random& random, Draft& draft);
void draw(const random_affine& step, spec::Random& random, Draft& draft);

void draw(const auto_augment& step, spec::Random& random, Draft& draft);
void draw(const rand_augment& step, spec::Random& random, Draft& draft);
void draw(const trivial_augment_wide& step, spec::Random& random, Draft& draft);

}  // namespace ringfeed::image
