#include "descriptions.hpp"

#include <algorithm>
#include <array>
#include <boost/mp11.hpp>
#include <nlohmann/json.hpp>

#include "../cpp/image/samples.hpp"
#include "plan/plan.hpp"
#include "plan/scheme.hpp"
#include "ringfeed/state.hpp"
#include "spec/encoding.hpp"
#include "spec/rules.hpp"

namespace ringfeed::fuzz {
namespace {

constexpr std::array<std::int64_t, 7> labels{0, 1, 1, 2, 2, 2, 5};

bool has_whole_number_above(const spec::Json& tree, std::int64_t limit) {
  if (!tree.is_structured()) return tree.is_number_integer() && tree.get<std::int64_t>() > limit;
  return std::any_of(tree.begin(), tree.end(), [&](const auto& child) { return has_whole_number_above(child, limit); });
}

void render(const image::Plan& plan, image::Decoder& decoder) {
  std::vector<std::vector<std::byte>> fields;
  for (const auto& output : plan.outputs()) {
    if (output.bytes() > 16 * most_elements) return;
    fields.emplace_back(output.bytes());
  }
  plan.render(decoder, std::vector<std::span<std::byte>>(fields.begin(), fields.end()));
}

}  // namespace

void read_dataset(std::string_view blob) { spec::validate(spec::deserialize<Dataset>(bytes_of(blob))); }

Seeds datasets() {
  const Images images{{"a.jpg", "b.jpg"}, {0, 1}, {resize{8}}};
  return {spec::serialize<Dataset>(images), spec::serialize<Dataset>(RawImages{{1, 2, 3, 4}, 1, 1, 2, {0, 1}}),
          spec::serialize<Dataset>(Patches{{"a.n5"}, {2, 2}, {}, {0, 1}, {DType::float32}}),
          spec::serialize<Dataset>(Subset{{Concat{{Shards{{"a.tar"}}, Arrays{{"a.npy"}}}}, Named{"a"}}, {0}}),
          spec::serialize<Dataset>(Indices{2, {0, 1}, "a"})};
}

void read_transforms(std::string_view bytes) {
  const auto tree = spec::from_bytes(bytes_of(bytes));
  const auto dataset = spec::from_tree<Dataset>(tree);
  const auto* folder = std::get_if<ImageFolder>(&dataset);
  if (folder == nullptr) return;
  // Lengths vary from input to input, and so do the image and its random numbers with them.
  const image::Extent extent{1 + static_cast<int>(bytes.size() % 19), 1 + static_cast<int>(bytes.size() % 23)};
  const int channels = bytes.size() % 5 == 0 ? 1 : 3;
  const auto pixels = image::test::noise(extent).rgb;
  const auto decoder = image::open_planes({pixels.data(), static_cast<std::size_t>(channels), extent});
  const image::Pipeline pipeline(folder->transform, {.channels = channels});
  const auto plan = pipeline.plan(*decoder, image::test::seeded(bytes.size()));
  if (!has_whole_number_above(tree, 64)) render(plan, *decoder);
}

Seeds transform_lists() {
  std::vector<std::vector<Transform>> lists{
      {resize{12, Interpolation::bicubic, 20}, center_crop{{9, 14}}, to_tensor{}, normalize{{0.5}, {0.25}}},
      {random_crop{8, {1, 2}, true, {1, 2, 3}, PaddingMode::reflect}, pad{{3}, {0}, PaddingMode::symmetric}},
      {random_resized_crop{10}, color_jitter{{0.4}, {0.4}, {0.5, 1.5}, {0.1}}, gaussian_blur{{3, 5}}},
      {pil_to_tensor{}, random_rotation{{30}, Interpolation::bilinear, true, {2, 3}}, to_dtype{DType::float16, true}},
      {random_affine{{10}, {0.1, 0.2}, {0.5, 2}, {1, 2, 3, 4}, Interpolation::bicubic, {9}, {1, 1}}},
      {random_apply{{resize{5}, random_invert{1}}, 1}, random_choice{{grayscale{3}, auto_augment{}}, {1, 2}}},
      {views{{compose{{center_crop{4}, to_tensor{}, random_erasing{.p = 1, .random = true}}}, channels_last{}}}}};
  boost::mp11::mp_for_each<Transform>([&](const auto& step) { lists.push_back({step}); });
  Seeds seeds;
  for (const auto& list : lists) {
    seeds.push_back(spec::serialize<Dataset>(ImageFolder{"a", list}).substr(sizeof(std::uint64_t)));
  }
  return seeds;
}

void read_sampler(std::string_view blob) {
  const auto sampler = spec::deserialize<Sampler>(bytes_of(blob));
  const auto scheme = plan::make_scheme(sampler, std::ssize(labels), labels, most_elements);

  static const std::vector<double> weights{1, 0, 2.5, 1e-300, 1e300, 3, 4};
  for (int bits = 0; bits < 8; ++bits) {
    const spec::Batching batching{1 + bits % 3, (bits & 1) != 0, (bits & 2) != 0, bits / 2, 1 + bits};
    const auto dice = scheme.dice(blob.size(), bits, batching.rank);
    const plan::Plan plan(std::make_shared<const plan::Draft>(scheme.draft(dice, weights, batching)), dice, batching);
    if (plan.end_step() == 0) continue;
    for (const auto step : {std::int64_t{0}, plan.end_step() - 1}) {
      const auto draws = plan.batch(step);
      check(!draws.indices.empty() && std::ssize(draws.indices) <= plan.widest());
      check(succeeds([&] { spec::check_indices("batch", draws.indices, std::ssize(labels)); }));
      check(plan.substitute(step, draws.first_position, 0) < std::ssize(labels));
    }
  }
}

Seeds samplers() {
  const std::vector list(labels.begin(), labels.end());
  Seeds seeds;
  for (const Sampler& sampler : std::vector<Sampler>{
           Sequential{}, Shuffled{}, Weighted{{}, 5, false, 0.1, true}, Balanced{list, Quota::max}, Balanced{{}, 3},
           Balanced{{}, std::map<std::int64_t, std::int64_t>{{1, 4}}}, Grouped{list, {1, 2, 0, 4}}, Grouped{list},
           Bucketed{list, 9}, IndexList{list}, BatchList{{{0, 1}, {2}}}, Supplied{}}) {
    seeds.push_back(spec::serialize(sampler));
  }
  return seeds;
}

void read_state(std::string_view blob) { State::from_bytes(blob); }

Seeds states() { return {State().to_bytes()}; }

}  // namespace ringfeed::fuzz
