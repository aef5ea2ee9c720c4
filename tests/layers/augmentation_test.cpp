// A factor whose bounds are equal leaves nothing to chance, so the results follow from geometry.
#include "preprocessing/augmenters.hpp"
#include "support/support.hpp"

#include <set>

namespace lamina::test {
namespace {

Tensor inTraining(const Layer& layer, const Tensor& images) { return layer.forward(images, {.training = true}); }
Tensor row(std::vector<float> values) { return {{1, 1, values.size(), 1}, values}; }

TEST_CASE("a translation fills in as its mode says") {
  const auto shifted = [](FillMode mode, float share) {
    return inTraining(RandomTranslation(0, {share, share}, {.fillMode = mode, .fillValue = 9}), row({1, 2, 3, 4}));
  };
  CHECK_CLOSE(shifted(FillMode::Reflect, 0.5F), row({2, 1, 1, 2}));
  CHECK_CLOSE(shifted(FillMode::Wrap, 0.5F), row({3, 4, 1, 2}));
  CHECK_CLOSE(shifted(FillMode::Nearest, -0.5F), row({3, 4, 4, 4}));
  CHECK_CLOSE(shifted(FillMode::Constant, 0.125F), row({5, 1.5F, 2.5F, 3.5F}));
}

TEST_CASE("rotation, zoom, contrast and brightness") {
  CHECK_CLOSE(inTraining(RandomRotation({0.25F, 0.25F}), ramp({1, 2, 2, 1})), Tensor({1, 2, 2, 1}, {2, 4, 1, 3}));
  CHECK_CLOSE(inTraining(RandomZoom({-0.5F, -0.5F}), row({0, 2, 4, 6, 8})), row({2, 3, 4, 5, 6}));
  CHECK_CLOSE(inTraining(RandomBrightness({0.25F, 0.25F}, {.valueRange = {0, 8}}), row({1, 7})), row({3, 8}));
  const Tensor contrasted = inTraining(RandomContrast(0.5), ops::repeat(row({4, 6}), 500, 0));
  CHECK_CLOSE(ops::mean(contrasted), Tensor::full({}, 5));
  CHECK(ops::max(contrasted).values()[0] == doctest::Approx(6.5).epsilon(0.01));
  CHECK(ops::min(ops::max(contrasted, {2})).values()[0] == doctest::Approx(6).epsilon(0.01));
}

TEST_CASE("about half of the images are flipped, and a crop can start anywhere") {
  const Tensor flipped =
      inTraining(RandomFlip({.mode = FlipMode::Horizontal, .seed = 1}), ops::repeat(row({0, 1}), 2000, 0));
  CHECK_CLOSE(ops::mean(flipped, {0, 1, 3}), Tensor({2}, {0.5F, 0.5F}), 0.1);
  const RandomCrop crop(1, 2, {.seed = 1});
  std::set<std::vector<float>> seen;
  for (int draw = 0; draw < 40; ++draw) seen.insert(inTraining(crop, row({1, 2, 3, 4})).toVector());
  CHECK(seen == std::set<std::vector<float>>{{1, 2}, {2, 3}, {3, 4}});
}

class RecordedChance final : public detail::Chance {
 public:
  explicit RecordedChance(Tensors draws) : draws_(std::move(draws)) {}

  Tensor uniform(const Shape& shape) override { return ops::reshape(draws_.at(used_++), shape); }
  Tensor normal(const Shape& shape) override { return uniform(shape); }
  Tensor beta(const Shape& shape, const Tensor& /*alpha*/) override { return uniform(shape); }
  Tensor dirichlet(Dim count, const Tensor& /*alpha*/) override { return uniform({count}); }
  Tensor permutation(Dim count) override { return uniform({count}); }
  bool isUsedUp() const { return used_ == draws_.size(); }

 private:
  Tensors draws_;
  std::size_t used_ = 0;
};

TEST_CASE("with Keras' draws, each augmentation gives Keras' images") {
  for (const Config& each : readCases("augmentations.jsonl")) {
    const Tensors images = tensorsFrom(each.at("images"));
    for (const char* options : {"given", "saved"}) {
      INFO(each.get<std::string>("class"), each.at(options).toString());
      RecordedChance chance(tensorsFrom(each.at("draws")));
      const detail::Augmenter augmenter = detail::augmenterOf(each.get<std::string>("class"));
      CHECK_CLOSE(augmenter({images[0].shape(), each.get<Config>(options), &chance})(images[0]), images[1], 1e-4);
      CHECK(chance.isUsedUp());
    }
  }
}

TEST_CASE("MixUp's shares have the moments of a beta distribution") {
  // Each image is 0 or 1, and half of them meet one of the other kind.
  const Tensor images = ops::reshape(ops::mod(ops::arange(40'000), 2), {-1, 1, 1, 1});
  for (const float alpha : {0.2F, 1.0F, 4.0F}) {
    const Tensor mixed = inTraining(MixUp({{"alpha", alpha}, {"seed", 1}}), images);
    const float meanOfProduct = alpha / (2 * (2 * alpha + 1));  // of a share and the rest
    CHECK_CLOSE(ops::mean(mixed * (1 - mixed)), Tensor::full({}, meanOfProduct / 2), 0.03);
  }
}

TEST_CASE("every augmentation trains, and leaves predictions alone") {
  const Config half{{"factor", 0.5}};
  Sequential model({6, 5, 3});
  model.add(Conv2D(3, 1)).add(AugMix({{"num_chains", 1}, {"chain_depth", 1}})).add(CutMix()).add(MixUp());
  model.add(RandAugment({{"num_ops", 1}})).add(RandomElasticTransform()).add(RandomErasing()).add(RandomGaussianBlur());
  model.add(RandomHue(half)).add(RandomSaturation(half)).add(RandomPerspective()).add(RandomHeight(half));
  model.add(RandomWidth(half)).add(RandomGrayscale()).add(RandomInvert()).add(MaxNumBoundingBoxes({{"max_number", 2}}));
  const Tensor images = (noise({4, 6, 5, 3}) + 1) * 100;
  CHECK_CLOSE(model.predict(images), model.layers()[0]->forward(images));
  model.compile({.optimizer = "adam", .loss = "mae"});
  CHECK_NE(model.trainOnBatch(images, images).at("loss"), model.evaluate(images, images).at("loss"));
  CHECK_CLOSE(inTraining(RandomWidth({{"factor", std::vector{1, 1}}}), row({0, 2, 4, 6, 8})), row({2, 3, 4, 5, 6}));
  CHECK_REFUSES(ValueError, "no option 'fctor'", RandomHue({{"fctor", 0.2}}));
}

TEST_CASE("in training, SpectralNormalization divides the kernel by its largest singular value") {
  SpectralNormalization layer(Dense(2, {.useBias = false}), {.powerIterations = 30});
  layer.build({{None, 2}});
  layer.setWeight("kernel", Tensor({2, 2}, {4, 0, 0, 1}));
  CHECK_CLOSE(inTraining(layer, Tensor({1, 2}, {1, 1})), Tensor({1, 2}, {1, 0.25F}));
  CHECK_CLOSE(layer.weights().at("kernel"), Tensor({2, 2}, {1, 0, 0, 0.25F}));
}

}  // namespace
}  // namespace lamina::test
