// What 0.2.0 added to the C++ API. It checks only what succeeded then, by arithmetic, and exits with 0 if all holds.
#include <lamina/lamina.hpp>

#include <cmath>
#include <filesystem>
#include <iostream>

using namespace lamina;
namespace fs = std::filesystem;

namespace {

int failures = 0;

void expect(const Tensor& tensor, const std::vector<float>& values, float slack = 1e-4F, int line = __builtin_LINE()) {
  const auto isNear = [&](float left, float right) { return std::abs(left - right) <= slack; };
  if (std::ranges::equal(ops::cast(tensor, DType::Float32).toVector(), values, isNear)) return;
  std::cerr << "line " << line << " gives " << tensor << '\n';
  ++failures;
}

Sequential ones(int inputs, int outputs) {
  return Sequential({inputs}).add(Dense(outputs, {.useBias = false, .kernelInitializer = "ones", .name = "dense"}));
}

void functions(const fs::path& folder) {
  const Symbol x = Input({2});
  const Lambda length([](const Tensor& in) { return ops::sqrt(ops::sum(ops::square(in), {-1})); });
  const Model model(x, 1 / (1 + length(x * 2 - 1)));
  for (const Model& version : {model, cloneModel(model), loadModel(folder / "formula.keras")}) {
    expect(version.predict(Tensor({1, 2}, {2, 2.5F})), {1.0F / 6});
  }
}

/// The loss is the one weight, which goes from 1 by way of 0.9 to 0.75. The file is from after the first step.
void steps(const fs::path& folder) {
  for (const bool resumes : {false, true}) {
    const Model model = ones(1, 1);
    TrainStep step({model}, SGD({.learningRate = 0.1, .momentum = 0.5}),
                   [&](const Tensors& batch, Context& context) { return ops::sum(context.call(model, batch[0])); });
    const Tensor one({1, 1}, {1});
    if (resumes) loadCheckpoint(step, folder / "step.h5");
    if (!resumes) expect(step(one), {1});
    expect(step(one), {0.9F});
    expect(step(one), {0.75F});
  }
}

void precisions(const fs::path& folder) {
  const Tensor x = Tensor::full({1, 32}, 0.5F);
  const std::vector<float> sums(16, 16);
  Model model = ones(32, 16);
  expect(model.predict(x, {.precision = ComputePrecision::BFloat16}), sums);
  calibrate(model, x);
  for (const Model& version : {model, loadModel(folder / "calibrated.keras")}) {
    expect(version.predict(x, {.precision = ComputePrecision::Int8}), sums, 0.2F);
  }
}

void sessions() {
  Session session(ones(1, 1), {.inputShapes = {Shape{3, 1}}, .fewestSamples = 1});
  std::ranges::fill(session.input(0), 2.0F);
  session.runFirst(2);
  expect(session.outputTensor(0), {2, 2, 0});
}

void data(const fs::path& folder) {
  expect(loadCsv(folder / "table.csv").numbers({"b", "a"}), {3, 2});
  expect(padSequences({{1}, {2, 3}}), {0, 1, 2, 3});
  expect(timeseriesDataset(ops::arange(3), std::nullopt, 2).batch(0).inputs[0], {0, 1, 1, 2});
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) return 2;
  functions(words[1]);
  steps(words[1]);
  precisions(words[1]);
  sessions();
  data(words[1]);
  return failures == 0 ? 0 : 1;
}
