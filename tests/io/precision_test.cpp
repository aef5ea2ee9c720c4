// bfloat16 and int8, from the API to the file and the command line.
#include "io/json.hpp"
#include "io/workspace.hpp"

#include <thread>

namespace lamina::test {
namespace {

constexpr PredictOptions inInt8{.precision = ComputePrecision::Int8};

Model classifier() {
  const Symbol x = Input({8, 8, 3});
  const Symbol features = Flatten()(Conv2D(16, 3, {.activation = "relu", .name = "conv"})(x));
  Model model(x, Dense(12, {.name = "head"})(Dense(24, {.activation = "tanh", .name = "hidden"})(features)),
              {.name = "net"});
  for (std::int64_t seed = 0; const auto& [name, value] : model.weights())
    model.setWeight(name, noise(value.shape(), ++seed) / 8);
  return model;
}

Tensor images() { return noise({50, 8, 8, 3}); }

void checkIsRounded(const Tensor& narrow, const Tensor& exact, double tolerance) {
  CHECK_CLOSE(narrow, exact, tolerance);
  CHECK(difference(narrow, exact, 1e-4) != "");
}

TEST_CASE("each precision has its own plan, in predict, a Session and evaluate") {
  Model model = classifier();
  const Tensor exact = model.predict(images());
  const CalibrationReport report = calibrate(model, images());
  CHECK(report.int8Weights == std::vector<std::string>{"conv/kernel", "hidden/kernel", "head/kernel"});
  CHECK(report.error > 0);
  model.compile({.loss = "mse"});
  for (const auto& [precision, tolerance] :
       {std::pair(ComputePrecision::BFloat16, 2e-2), {ComputePrecision::Int8, 5e-2}}) {
    const Tensor narrow = model.predict(images(), {.precision = precision});
    checkIsRounded(narrow, exact, tolerance);
    Session session(model, {.inputShapes = {images().shape()}, .precision = precision});
    session.setInput(0, images());
    session.run();
    CHECK_CLOSE(session.outputTensor(0), narrow, tolerance / 10);
    const double loss = ops::mean(ops::square(narrow - exact)).values()[0];
    CHECK(model.evaluate(images(), exact, {.precision = precision}).at("loss") / loss ==
          doctest::Approx(1).epsilon(0.05));
  }
  CHECK_CLOSE(model.predict(images()), exact, 0);
}

TEST_CASE("int8 needs ranges that were found for the weights as they are") {
  Model model = classifier();
  CHECK_REFUSES(ValueError, "calibrate it first", model.predict(images(), inInt8));
  CHECK_REFUSES(ValueError, "calibrate it first", Session(model, {.precision = ComputePrecision::Int8}));
  CHECK_REFUSES(ValueError, "not finite", calibrate(model, images() / 0.0F));
  CHECK_REFUSES(ValueError, "at least one sample", calibrate(model, Tensor::zeros({0, 8, 8, 3})));
  calibrate(model, images());
  model.predict(images(), inInt8);
  model.setWeight("conv/bias", noise({16}));
  CHECK_REFUSES(ValueError, "calibrate it again", model.predict(images(), inInt8));
  calibrate(model, images());
  checkIsRounded(model.predict(images(), inInt8), model.predict(images()), 5e-2);
}

TEST_CASE("a product that int8 would spoil is kept out of it") {
  // One feature is far larger than those that matter.
  const Symbol x = Input({32});
  Model model(x, Dense(16, {.name = "second"})(Dense(32, {.name = "first"})(x)));
  const Tensor isLarge = ops::equal(ops::arange(32), 0);
  model.setWeight("first/kernel", ops::where(ops::expandDims(isLarge, -1), 0, noise({32, 32})));
  model.setWeight("second/kernel", noise({32, 16}));
  const Tensor samples = noise({40, 32}) * ops::where(isLarge, 1e4F, 1);
  const CalibrationReport report = calibrate(model, samples);
  // Without integer instructions, only the weights are rounded.
  Session session(model, {.precision = ComputePrecision::Int8});
  if (session.profile().back().kernels.front() == "int8 product")
    CHECK(report.keptWeights == std::vector<std::string>{"first/kernel"});
  checkIsRounded(model.predict(samples, inInt8), model.predict(samples), 5e-2);
  CHECK(calibrate(model, samples, {.tolerance = 0}).int8Weights.empty());
}

TEST_CASE("a .keras file keeps the ranges, and threads may use several precisions at once") {
  const Scratch scratch;
  Model model = classifier();
  calibrate(model, images());
  saveModel(model, scratch / "m.keras");
  const Model loaded = loadModel(scratch / "m.keras");
  const auto precisionOf = [](std::size_t thread) {
    return PredictOptions{.precision = static_cast<ComputePrecision>(thread % 3)};
  };
  Tensors results(6);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::size_t thread = 0; thread < results.size(); ++thread) {
      threads.emplace_back([&, thread] { results[thread] = loaded.predict(images(), precisionOf(thread)); });
    }
  }
  for (std::size_t thread = 0; thread < results.size(); ++thread)
    CHECK_CLOSE(results[thread], model.predict(images(), precisionOf(thread)), 0);
}

TEST_CASE("the command line calibrates, and shows what a precision costs") {
  const Workspace folder;
  const Model model = classifier();
  saveModel(model, folder / "net.keras");
  saveNpy(images(), folder / "x.npy");
  folder.checkFails("predict net.keras x.npy --precision int8 --output y.npy", 1, "calibrate it first");
  folder.checkFails("predict net.keras x.npy --precision half", 2, "bfloat16");
  folder.checkFails("calibrate net.keras --input x.npy --output net.h5", 2, "only a .keras file");
  folder.checkFails("diff net.keras --precision bfloat16", 2, "needs --input");
  folder.checkFails("bench net.keras --precision bfloat16 --train", 2, "excludes");

  CHECK_MENTIONS(folder.run("calibrate net.keras --input x.npy --output small.keras").out, "3 of 3 products");
  REQUIRE(folder.run("predict small.keras x.npy --precision int8 --output y.npy").status == 0);
  checkIsRounded(loadNpy(folder / "y.npy"), model.predict(images()), 5e-2);
  const ConfigValue compared =
      detail::parseJson(folder.run("diff small.keras --precision int8 --input x.npy --json").out);
  const auto errors = compared.config().get<std::vector<Config>>("errors");
  CHECK(errors.back().at("layer") == "head");
  CHECK(errors.back().get<double>("error") > 1e-4);
  CHECK(errors.back().get<double>("error") < 0.1);
}

TEST_CASE("bench times training steps, with the file's loss or else a plain one") {
  const Workspace folder;
  const Symbol ids = Input({5}, {.dtype = DType::Int32});
  Model model(ids, Dense(3, {.activation = "softmax"})(Flatten()(Embedding(7, 4)(ids))));
  saveModel(model, folder / "plain.keras");
  model.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy"});
  saveModel(model, folder / "compiled.keras");
  for (const char* file : {"plain.keras", "compiled.keras"}) {
    const Workspace::Result result =
        folder.run(fmt::format("bench {} --train --profile --batch-size 4 --seconds 0 --json", file));
    CHECK(result.status == 0);
    CHECK_MENTIONS(result.out, "scatter");  // the Embedding's gradient
  }
}

}  // namespace
}  // namespace lamina::test
