#include "support/support.hpp"

#include <set>

namespace lamina::test {
namespace {

/// y = w x with w = 1. On the sample (1, 0), each step multiplies w by 1 - 2 * rate, and the loss is w squared.
Sequential scalarModel(double rate) {
  Sequential model({1});
  model.add(Dense(1, {.useBias = false, .kernelInitializer = "ones", .name = "w"}));
  model.compile({.optimizer = SGD({.learningRate = rate}), .loss = "mse"});
  return model;
}

float weightOf(const Model& model) { return model.layer("w").weights().at("kernel").values()[0]; }

History fitScalar(Model& model, int epochs, const AnyCallback& callback, float validationTarget = 0) {
  return model.fit(ramp({1, 1}), Tensor::zeros({1, 1}),
                   {.epochs = epochs,
                    .verbose = false,
                    .callbacks = {callback},
                    .validationData = {ramp({1, 1}), Tensor::full({1, 1}, validationTarget)}});
}

TEST_CASE("predict and evaluate see what trainOnBatch did, and it sees what setWeight did") {
  Sequential model = scalarModel(0.25);
  CHECK(model.predict(ramp({1, 1})).values()[0] == 1);
  CHECK(model.evaluate(ramp({1, 1}), Tensor::zeros({1})).at("loss") == 1);
  CHECK(model.trainOnBatch(ramp({1, 1}), Tensor::zeros({1})).at("loss") == 1);
  CHECK(model.predict(ramp({1, 1})).values()[0] == 0.5);
  CHECK(model.evaluate(ramp({1, 1}), Tensor::zeros({1})).at("loss") == 0.25);
  model.layer("w").setWeight("kernel", Tensor::full({1, 1}, 4));
  CHECK(model.trainOnBatch(ramp({1, 1}), Tensor::zeros({1})).at("loss") == 16);
}

TEST_CASE("freezing and thawing take effect without another compile") {
  Sequential model = scalarModel(0.125);
  model.add(Dense(1, {.useBias = false, .kernelInitializer = "ones"}));
  model.layer("w").setTrainable(false);
  model.trainOnBatch(ramp({1, 1}), Tensor::zeros({1}));
  CHECK(weightOf(model) == 1);
  model.layer("w").setTrainable(true);
  model.trainOnBatch(ramp({1, 1}), Tensor::zeros({1}));
  CHECK(weightOf(model) == 1 - 0.25F * 0.75F * 0.75F);
  model.setTrainable(false);
  CHECK_REFUSES(ValueError, "no trainable weight", model.trainOnBatch(ramp({1, 1}), Tensor::zeros({1})));
}

TEST_CASE("EarlyStopping waits, stops, and restores the best weights") {
  Sequential model = scalarModel(0.25);
  const History history = fitScalar(model, 20, EarlyStopping({.patience = 2, .restoreBestWeights = true}), 0.25F);
  CHECK(history.at("val_loss").size() == 4);
  CHECK(weightOf(model) == 0.25F);
  CHECK_REFUSES(ValueError, "only [\"loss\", \"val_loss\"]", fitScalar(model, 1, EarlyStopping({.monitor = "acc"})));
}

TEST_CASE("each fit has a new copy of a callback, and never a part of one") {
  struct Counter : Callback {
    void onEpochEnd(TrainingRun& run) override { run.logs["count"] = ++count; }
    int count = 0;
  };
  Sequential model = scalarModel(0.25);
  Counter counter;
  const AnyCallback copied = counter;
  for (int round = 0; round < 2; ++round) CHECK(fitScalar(model, 2, copied).at("count") == std::vector{1.0, 2.0});
  fitScalar(model, 3, std::ref<Callback>(counter));
  CHECK(counter.count == 3);
  CHECK_REFUSES(ValueError, "std::ref", AnyCallback{static_cast<Callback&>(counter)});
}

TEST_CASE("a monitored value that is NaN is never the best") {
  Sequential model = scalarModel(0.25);
  CHECK(fitScalar(model, 9, EarlyStopping({.patience = 2}), std::nanf("")).at("loss").size() == 2);
}

TEST_CASE("ReduceLROnPlateau lowers the rate that the next epoch uses") {
  Sequential model = scalarModel(0.25);
  const History history = fitScalar(model, 4, ReduceLROnPlateau({.factor = 0.5, .patience = 1, .minLr = 0.1}), 1);
  CHECK(history.at("learning_rate") == std::vector{0.25, 0.25, 0.125, 0.1});
  CHECK(weightOf(model) == doctest::Approx(0.5 * 0.5 * 0.75 * 0.8));
}

TEST_CASE("each epoch sees every sample once, in a new order that the seed decides") {
  // The loss of a batch of one is the square of its sample, so the running mean tells which it was.
  struct Recorder : Callback {
    void onBatchEnd(TrainingRun& run) override {
      const double sum = run.logs.at("loss") * static_cast<double>(run.batch + 1);
      order.push_back(std::lround(std::sqrt(sum - (run.batch == 0 ? 0 : total))));
      total = sum;
    }
    double total = 0;
    std::vector<long> order;
  };
  const auto orderFor = [](std::int64_t seed) {
    Recorder recorder;
    scalarModel(0).fit(
        ramp({8, 1}), Tensor::zeros({8}),
        {.batchSize = 1, .epochs = 2, .verbose = false, .callbacks = {std::ref(recorder)}, .seed = seed});
    return recorder.order;
  };
  const std::vector<long> order = orderFor(1);
  const std::vector<long> first(order.begin(), order.begin() + 8);
  const std::vector<long> second(order.begin() + 8, order.end());
  CHECK(std::set(first.begin(), first.end()) == std::set<long>{1, 2, 3, 4, 5, 6, 7, 8});
  CHECK(std::ranges::is_permutation(first, second));
  CHECK(first != second);
  CHECK(order == orderFor(1));
  CHECK(order != orderFor(2));
}

TEST_CASE("a Dataset's batches may differ in size, and count by their samples") {
  struct Growing : Dataset {
    std::int64_t batchCount() const override { return 2; }
    Batch batch(std::int64_t index) override { return {ramp({index + 1, 1}), Tensor::zeros({index + 1})}; }
  } data;
  Sequential model = scalarModel(0);
  CHECK(model.evaluate(data).at("loss") == 2);  // (1 + 1 + 4) / 3
  const History history = model.fit(data, {.verbose = false, .validationDataset = &data});
  CHECK(history == History{{"loss", {2}}, {"val_loss", {2}}});
}

TEST_CASE("a stateful layer carries its state from batch to batch") {
  Sequential model({1, 1});
  model.add(SimpleRNN(
      1, {.activation = "linear", .kernelInitializer = "ones", .recurrentInitializer = "ones", .stateful = true}));
  model.compile({.optimizer = SGD({.learningRate = 0}), .loss = "mae"});
  const FitOptions options{.batchSize = 1, .verbose = false, .shuffle = false};
  for (int call = 0; call < 2; ++call) {
    CHECK(model.fit(ramp({2, 1, 1}), Tensor::zeros({2}), options).at("loss")[0] == 2);  // (1 + 3) / 2
    CHECK(model.evaluate(ramp({3, 1, 1}), Tensor::zeros({3}), {.batchSize = 2}).at("loss") == 2);
  }
}

TEST_CASE("a model trains from raw text") {
  const Tensor texts = Tensor::of<std::string>({4, 1}, {"good film", "bad film", "very very good", "bad"});
  const Tensor liked({4}, {1, 0, 1, 0});
  TextVectorization words;
  words.adapt(texts);
  setRandomSeed(1);
  Sequential model(Input({1}, {.dtype = DType::String}));
  model.add(words)
      .add(Embedding(6, 4, {.maskZero = true}))
      .add(GlobalAveragePooling1D())
      .add(Dense(1, {.activation = "sigmoid"}));
  model.compile({.optimizer = Adam({.learningRate = 0.1}), .loss = "binary_crossentropy"});
  model.fit(texts, liked, {.batchSize = 2, .epochs = 20, .verbose = false});
  CHECK(model.evaluate(texts, liked).at("loss") < 0.05);
}

TEST_CASE("a batch whose loss or update is not finite stops training, and changes nothing") {
  Sequential model = scalarModel(0.25);
  CHECK_REFUSES(ValueError, "epoch 1, batch 2: the loss is not finite",
                model.fit(Tensor({2, 1}, {1, std::nanf("")}), Tensor::zeros({2}),
                          {.batchSize = 1, .verbose = false, .shuffle = false}));
  CHECK(weightOf(model) == 0.5);
  model.compile(
      {.loss = [](const Tensor& target, const Tensor& prediction) { return ops::sqrt(prediction - target); }});
  CHECK_REFUSES(ValueError, "an update is not finite", model.trainOnBatch(ramp({1, 1}), Tensor::full({1}, 0.5)));
  CHECK(weightOf(model) == 0.5);
}

TEST_CASE("bad settings and bad data are refused by name") {
  Sequential model({2});
  model.add(Dense(3, {.activation = "softmax"}));
  const Tensor x = ramp({3, 2});
  CHECK_REFUSES(ValueError, "not compiled", model.fit(x, ramp({3, 3})));
  CHECK_REFUSES(ValueError, "'msee'", model.compile({.loss = "msee"}));
  CHECK_REFUSES(ValueError, "'f1'", model.compile({.loss = "mse", .metrics = {"f1"}}));
  CHECK_REFUSES(ValueError, "2 losses", model.compile({.loss = {"mse", "mae"}}));
  CHECK_REFUSES(ValueError, "no output named 'z'", model.compile({.loss = Loss("mse").forOutput("z")}));
  CHECK_REFUSES(ValueError, "beta_1", model.compile({.optimizer = Adam({.beta1 = 9})}));
  CHECK_REFUSES(ValueError, "at most one", model.compile({.optimizer = SGD({.clip = {.norm = 1, .value = 1}})}));
  CHECK_REFUSES(ValueError, "decay_steps", schedules::CosineDecay(0.1, 0));

  model.compile({.loss = "mse"});
  CHECK_REFUSES(ShapeError, "shape (3, 3)", model.evaluate(x, ramp({3})));  // which would broadcast
  CHECK_REFUSES(ShapeError, "3 samples", model.evaluate(x, ramp({4, 3})));
  CHECK_REFUSES(ShapeError, "do not fit", model.evaluate(x, ramp({3, 3}), {.sampleWeight = ramp({3, 3})}));
  CHECK_REFUSES(ValueError, "validation split", model.fit(x, ramp({3, 3}), {.validationSplit = 0.9}));
  model.compile({.loss = "sparse_categorical_crossentropy"});
  CHECK_REFUSES(ValueError, "count from 0", model.trainOnBatch(x, ramp({3})));
}

}  // namespace
}  // namespace lamina::test
