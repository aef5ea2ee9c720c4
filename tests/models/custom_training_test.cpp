// Training with steps, losses, metrics, rules and cells of the user's own.
#include "support/support.hpp"

#include <numbers>

namespace lamina::test {
namespace {

/// Multiplies by its one weight.
Model scaling(float factor, DenseOptions options = {}) {
  options.useBias = false;
  Model model = Sequential({1}).add(Dense(1, options));
  model.setWeights({Tensor::full({1, 1}, factor)});
  return model;
}

float factorOf(const Model& model) { return model.weights().begin()->second.values()[0]; }
Tensor column(std::vector<float> values) { return {{values.size(), 1}, values}; }
const Optimizer wholeStep = SGD({.learningRate = 1});

TEST_CASE("a TrainStep changes just its own layers, and sees the others as they are now") {
  Model teacher = scaling(2);
  const Model student = scaling(0);
  TrainStep step({student}, wholeStep, [&](const Tensors& batch, Context& context) {
    const Tensor gap = teacher.forward(Tensor::full({1, 1}, 1)) - context.call(student, batch[0]);
    return Tensors{ops::sum(ops::square(gap)) / 4, gap};
  });
  CHECK_CLOSE(step.invoke(column({1})), {Tensor::full({}, 1), column({2})});
  CHECK(factorOf(student) == 1);
  CHECK(factorOf(teacher) == 2);
  for (const float factor : {5.0F, 7.0F, 9.0F, 11.0F, 13.0F}) {
    teacher.setWeights(scaling(factor).weights());
    const float before = factorOf(student);
    step(column({1}));
    CHECK(factorOf(student) == (before + factor) / 2);
  }
  const float last = factorOf(student);
  CHECK_REFUSES(ValueError, "not finite", step(column({NAN})));
  CHECK(factorOf(student) == last);
  CHECK(step.iterations() == 6);
}

TEST_CASE("only a TrainStep's own layers run in training mode, keep statistics and add penalties") {
  const auto normalizing = [] {
    const DenseOptions options{.kernelRegularizer = regularizers::L2(1), .activityRegularizer = regularizers::L1(1)};
    return Model(Sequential({1})
                     .add(scaling(1, options))
                     .add(BatchNormalization({.momentum = 0.5F, .epsilon = 0, .name = "norm"})));
  };
  const Model own = normalizing();
  const Model other = normalizing();
  TrainStep step({own}, SGD({.learningRate = 0}), [&](const Tensors& batch, Context& context) {
    const Tensor mine = context.call(own, batch[0]);
    return Tensors{ops::sum(mine) * 0, mine, context.call(other, batch[0]),
                   context.call(other, batch[0], {.training = true})};
  });
  // The kernel's square is 1, and the mean magnitude of its outputs 3.
  CHECK_CLOSE(step.invoke(column({2, 4})), {Tensor::full({}, 4), column({-1, 1}), column({2, 4}), column({-1, 1})});
  CHECK(own.weights().at("norm/moving_mean").values()[0] == 1.5F);
  CHECK(other.weights().at("norm/moving_mean").values()[0] == 0);
}

TEST_CASE("a TrainStep builds its layers, differentiates through grad, and refuses a loss that is no scalar") {
  const Dense line(1, {.useBias = false, .kernelInitializer = "ones"});
  TrainStep step({line}, wholeStep, [&](const Tensors& batch, Context&) {
    const Tensor slopes = grad([&](const Tensor& x) { return ops::sum(ops::square(line.forward(x))); })(batch[0]);
    return ops::sum(slopes);  // 2 w^2 x, whose gradient is 4 w x
  });
  CHECK(step(column({3})).values()[0] == 6);
  CHECK(line.weights().at("kernel").values()[0] == -11);
  TrainStep wrong({line}, wholeStep, [&](const Tensors& batch, Context&) { return line.forward(batch[0]); });
  CHECK_REFUSES(ShapeError, "scalar", wrong(column({3})));
}

TEST_CASE("a model works inside grad, and inside a loss that follows its weights") {
  Model judge = scaling(3);
  CHECK_CLOSE(grad([&](const Tensor& x) { return ops::sum(judge.forward(x)); })(column({1, 2})), column({3, 3}));
  Model model = scaling(1);
  const Loss mae = "mae";
  model.compile(
      {.optimizer = wholeStep, .loss = [&](const Tensor& t, const Tensor& p) { return mae(t, judge.forward(p)); }});
  CHECK(model.trainOnBatch(column({1}), column({0})).at("loss") == 3);
  judge.setWeights(scaling(5).weights());
  CHECK(model.trainOnBatch(column({1}), column({0})).at("loss") == 10);
  CHECK(factorOf(judge) == 5);
}

TEST_CASE("losses and metrics can be called, and a misspelt one is refused with the nearest name") {
  const Tensor chances({2, 2}, {0.5F, 0.5F, 0.25F, 0.75F});
  const Loss sparse = losses::SparseCategoricalCrossentropy({.ignoreClass = -1});
  CHECK_CLOSE(sparse(Tensor({2}, {1, -1}), chances), Tensor({2}, {std::numbers::ln2_v<float>, 0}));
  CHECK_REFUSES(ValueError, "not the number of a class", sparse(Tensor({2}, {1, 2}), chances));
  CHECK_CLOSE(Metric("accuracy")(Tensor({2}, {1, 1}), chances), Tensor({2}, {0, 1}));
  CHECK_REFUSES(ValueError, "no value for a single sample", metrics::AUC()(chances, chances));
  CHECK_REFUSES(ValueError, "Did you mean 'tversky'?", Loss("tverski")(chances, chances));
  CHECK_REFUSES(ValueError, "Did you mean 'f1_score'?", scaling(1).compile({.metrics = {"f1score"}}));
  CHECK_REFUSES(ValueError, "Did you mean 'Adafactor'?", scaling(1).compile({.optimizer = "adafacter"}));
}

TEST_CASE("a metric with state is computed from the weighted totals of all the batches") {
  const Metric bias([](const Tensor& t, const Tensor& p) { return ops::concatenate({p, t}, -1); },
                    [](std::span<const double> totals) { return totals[0] / totals[1]; }, "bias");
  Model model = scaling(1);
  model.compile({.loss = "mse", .weightedMetrics = {bias}});
  const Logs logs =
      model.evaluate(column({1, 2, 9}), column({2, 2, 1}), {.batchSize = 2, .sampleWeight = Tensor({3}, {1, 2, 3})});
  CHECK(logs.at("bias") == doctest::Approx(32.0 / 9));
}

TEST_CASE("regularizers and constraints may be functions") {
  const auto cube = [](const Tensor& x) { return ops::sum(x * x * x); };
  Model model =
      scaling(2, {.kernelRegularizer = cube, .activityRegularizer = cube, .kernelConstraint = [](const Tensor& x) {
                    return ops::abs(x);
                  }});
  model.compile({.optimizer = wholeStep, .loss = "mae"});
  CHECK(model.trainOnBatch(column({1}), column({0})).at("loss") == 2 + 8 + 8);
  CHECK(factorOf(model) == 1 + 12 + 12 - 2);
}

/// Its state is the running total of its scaled inputs, and its output that total twice over.
struct Totalling : LayerOf<Totalling, RecurrentCell> {
  std::string className() const override { return "Totalling"; }
  Shapes stateShapes() const override { return {{1}}; }
  using Layer::build;
  using Layer::forward;
  void build(const Shapes& /*inputs*/, Builder& builder) const override { builder.addLayer("scale", scale); }
  Tensors forward(const Tensors& inputs, Context& context) const override {
    const Tensor total = inputs[1] + context.call(scale, inputs[0]);
    return {ops::concatenate({total, total}, -1), total};
  }

  Dense scale{1, {.useBias = false, .kernelInitializer = "ones"}};
};

TEST_CASE("a cell of the user's runs with masks, and trains") {
  Model model = Sequential({None, 1}).add(Masking({.maskValue = 9})).add(RNN(Totalling(), {.returnSequences = true}));
  CHECK(model.output().shape() == Shape{None, None, 2});
  const Tensor x({1, 3, 1}, {1, 9, 2});
  CHECK(model.predict(x).toVector() == std::vector<float>{1, 1, 1, 1, 3, 3});
  model.compile({.optimizer = wholeStep, .loss = "mae"});
  model.trainOnBatch(x, Tensor::zeros({1, 3, 2}));
  CHECK(factorOf(model) == -1);  // the mean of the totals 1 and 3
}

TEST_CASE(
    "a clone computes the same from the same weights, shares what its original shares, and shares nothing with it") {
  const Symbol x = Input({3, 1}, {.name = "x"});
  const TimeDistributed twice(Dense(1, {.activation = PReLU()}));
  Model inner = Sequential({3, 1}).add(RNN(Totalling(), {.returnSequences = true})).add(Bidirectional(LSTM(2)));
  inner.setTrainable(false);
  const Symbol attended = MultiHeadAttention(1, 2)({x, twice(twice(x))}, {.useCausalMask = true});
  const Model original(x, std::map<std::string, Symbol>{{"first", attended}, {"second", inner(attended)}});
  Model clone = cloneModel(original);
  CHECK(clone.summary() == original.summary());
  CHECK(clone.outputNames() == original.outputNames());
  const Tensors inputs{noise({2, 3, 1})};
  const Tensors before = original.predict(inputs);
  Tensors zeros;
  for (const auto& weight : original.weights()) zeros.push_back(Tensor::zeros(weight.second.shape()));
  clone.setWeights(zeros);
  CHECK_CLOSE(original.predict(inputs), before);
  clone.setWeights(original.weights());
  CHECK_CLOSE(clone.predict(inputs), before);
  zeros.back() = Tensor::zeros({77});
  CHECK_THROWS_AS(clone.setWeights(zeros), ShapeError);
  CHECK_CLOSE(clone.predict(inputs), before);
}

TEST_CASE("random tensors have their distributions, and are new in each run of a trace") {
  setRandomSeed(2);
  const Tensor normal = ops::randomNormal({40000}, 3, 2);
  CHECK_CLOSE(ops::stack({ops::mean(normal), ops::variance(normal)}), Tensor({2}, {3, 4}), 0.02);
  CHECK_CLOSE(ops::bincount(ops::randomInteger({30000}, 1, 4), 5) / 10000, Tensor({5}, {0, 1, 1, 1, 0}), 0.03);
  const Model model = scaling(1);
  TrainStep step({model}, SGD({.learningRate = 0}),
                 [&](const Tensors&, Context&) { return ops::sum(model.forward(ops::randomUniform({1, 1}, 5, 6))); });
  const float first = step({}).values()[0];
  CHECK((first >= 5 && first < 6));
  CHECK(step({}).values()[0] != first);
}

TEST_CASE("a beam finds the labels whose paths are most likely together, where the best path has none") {
  const Tensor logits = ops::log(Tensor({1, 2, 2}, {0.6F, 0.4F, 0.6F, 0.4F}));
  CHECK(ctcDecode(logits)[0].labels.empty());
  const DecodedLabels found = ctcDecode(logits, {.beamWidth = 2})[0];
  CHECK(found.labels == std::vector{1});
  CHECK(found.logProbability == doctest::Approx(std::log(0.64)));
  CHECK_CLOSE(losses::CTC()(Tensor({1, 1}, {1}), logits), Tensor({1}, {-std::log(0.64F)}));
  CHECK(std::isinf(losses::CTC()(Tensor({1, 2}, {1, 1}), logits).values()[0]));
  const Tensor spelt = ops::oneHot(Tensor::of<std::int32_t>({1, 6}, {2, 2, 0, 2, 1, 1}), 3) * 9;
  for (const int width : {0, 3}) {
    CHECK(ctcDecode(spelt, {width})[0].labels == std::vector{2, 2, 1});
    CHECK(ctcDecode(spelt, {.beamWidth = width, .blank = 2, .lengths = {4}})[0].labels == std::vector{0});
  }
}

}  // namespace
}  // namespace lamina::test
