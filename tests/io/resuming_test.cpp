// Going on from what an earlier run left, or from a part of it.
#include "support/support.hpp"

namespace lamina::test {
namespace {

Model tunable() {
  setRandomSeed(4);
  Sequential model({3});
  Dense first(4, {.activation = "tanh"});
  model.add(first).add(Dropout(0.3F)).add(Dense(2));
  first.enableLora(2, {.bInitializer = "ones"});
  return model;
}

TEST_CASE("a fit that was stopped goes on from its backup, with its optimizer and its learning rate") {
  const Scratch scratch;
  const auto train = [&](int crashingEpoch) {
    Model model = tunable();
    model.compile({.optimizer = "adam", .loss = [](const Tensor& t, const Tensor& p) { return ops::square(t - p); }});
    const auto crash = [=](TrainingRun& run) {
      if (run.epoch == crashingEpoch) throw IoError("a power cut");
    };
    const History history =
        model.fit(noise({6, 3}), noise({6, 2}, 2),
                  {.batchSize = 4,
                   .epochs = 4,
                   .verbose = false,
                   .callbacks = {LearningRateScheduler([](int, double rate) { return rate * 2; }),
                                 BackupAndRestore(scratch / "backup"), LambdaCallback({.onBatchEnd = crash})},
                   .seed = 1});
    return std::pair(model.predict(noise({1, 3})), history.at("learning_rate"));
  };
  const auto [whole, rates] = train(-1);
  CHECK(rates.back() == doctest::Approx(0.016));
  CHECK(scratch.fileNames().empty());
  CHECK_THROWS_AS(train(2), IoError);
  const auto [resumed, laterRates] = train(-1);
  CHECK(laterRates.size() == 2);
  CHECK_CLOSE(resumed, whole);
}

TEST_CASE("a TrainStep goes on from its checkpoint as if it had never stopped") {
  const Scratch scratch;
  const auto stepFor = [](const Model& model, const Optimizer& optimizer) {
    return TrainStep({model}, optimizer,
                     [model](const Tensors&, Context& context) {
                       return ops::mean(ops::square(context.call(model, ops::randomNormal({5, 3})) - 1));
                     },
                     {.seed = 7});
  };
  TrainStep original = stepFor(tunable(), Nadam({.learningRate = 0.1}));
  for (int step = 0; step < 3; ++step) original({});
  saveCheckpoint(original, scratch / "step.h5");
  TrainStep resumed = stepFor(tunable(), Nadam());
  loadCheckpoint(resumed, scratch / "step.h5");
  CHECK(resumed.iterations() == 3);
  for (int step = 0; step < 3; ++step) CHECK_CLOSE(resumed({}), original({}));

  TrainStep other = stepFor(tunable(), Adam());
  CHECK_REFUSES(FormatError, "'Nadam', not of 'Adam'", loadCheckpoint(other, scratch / "step.h5"));
  other = stepFor(Sequential({3}).add(Dense(1)), Nadam());
  CHECK_REFUSES(FormatError, "the layers have 2", loadCheckpoint(other, scratch / "step.h5"));
  CHECK_REFUSES(FormatError, "not one of lamina's checkpoints",
                loadCheckpoint(other, sourcePath("examples/fashion.keras")));
}

TEST_CASE("weights load by name, or past a mismatch, and what was skipped is listed") {
  const Scratch scratch;
  const auto dense = [](int units, const char* name) {
    return Dense(units, {.biasInitializer = "random_normal", .name = name});
  };
  const Model saved = Sequential({2}).add(dense(2, "body")).add(dense(3, "head"));
  saveModel(saved, scratch / "m.h5");
  saveWeights(saved, scratch / "m.weights.h5");
  std::vector<SkippedWeight> skipped;
  const auto skippedNames = [&] {
    std::string names;
    for (const SkippedWeight& weight : skipped) names += weight.name + " ";
    return names;
  };

  Model longer = Sequential({2}).add(dense(2, "new")).add(dense(2, "body")).add(dense(5, "head"));
  CHECK_REFUSES(FormatError, "has the shape (2, 5)", loadWeights(longer, scratch / "m.h5", {.byName = true}));
  loadWeights(longer, scratch / "m.h5", {.byName = true, .skipMismatch = true, .skipped = &skipped});
  CHECK(skippedNames() == "new/kernel new/bias head/kernel head/bias ");
  CHECK_MENTIONS(skipped[2].reason, "(2, 3)");
  CHECK_CLOSE(longer.weights().at("body/bias"), saved.weights().at("body/bias"));

  Model wider = Sequential({4}).add(dense(2, "a")).add(dense(3, "b"));
  CHECK_REFUSES(FormatError, "no layer with the name", loadWeights(wider, scratch / "m.h5", {.byName = true}));
  CHECK_REFUSES(FormatError, "without byName", loadWeights(wider, scratch / "m.weights.h5", {.byName = true}));
  loadWeights(wider, scratch / "m.weights.h5", {.skipMismatch = true, .skipped = &skipped});
  CHECK(skippedNames() == "a/kernel ");
  CHECK_CLOSE(wider.weights().at("b/kernel"), saved.weights().at("head/kernel"));
}

TEST_CASE("TensorBoard gets a record for each epoch, in a file for training and one for validation") {
  const Scratch scratch;
  Model model = Sequential({1}).add(Dense(1, {.kernelInitializer = "zeros"}));
  model.compile({.optimizer = SGD({.learningRate = 0}), .loss = "mae"});
  const Tensor x = Tensor::zeros({1, 1});
  model.fit(
      x, x + 1,
      {.epochs = 2, .verbose = false, .callbacks = {TensorBoard(scratch / "logs")}, .validationData = {x, x + 2}});
  const auto logIn = [&](const char* folder) {
    return readFile(*std::filesystem::directory_iterator(scratch / "logs" / folder));
  };
  using namespace std::string_literals;
  // The first record's length and its checksum, as TensorFlow writes them.
  CHECK(logIn("train").starts_with("\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22"s));
  CHECK_MENTIONS(logIn("train"), "epoch_loss\x15\0\0\x80\x3f"s);
  CHECK_MENTIONS(logIn("validation"), "\x10\x01\x2a\x13\x0a\x11\x0a\x0a"s + "epoch_loss\x15\0\0\0\x40"s);
}

TEST_CASE("a regularizer of the user's is left out of a file, which then opens anywhere") {
  const Regularizer mine = [](const Tensor& x) { return ops::sum(x); };
  Model model = Sequential({1}).add(Dense(1, {.kernelRegularizer = mine, .activityRegularizer = mine}));
  model.setActivityRegularizer(mine);
  CHECK(modelToJson(model).find("custom") == std::string::npos);
}

}  // namespace
}  // namespace lamina::test
