// Training against real Keras, and what it leaves in files.
#include "io/json.hpp"
#include "support/barrier.hpp"
#include "support/support.hpp"
#include "support/test_gpu.hpp"

#include <array>
#include <thread>

namespace lamina::test {
namespace {

constexpr double tolerance = 1e-4;

Tensors valuesOf(const Model& model) {
  Tensors values;
  for (const auto& weight : model.weights()) values.push_back(weight.second);
  return values;
}

/// Threads in the place of processes.
class Team {
 public:
  static constexpr int size = 3;

  struct Member : Cluster {
    Member(Team& shared, int number) : team(&shared), own(number) {}
    int size() const override { return Team::size; }
    int rank() const override { return own; }
    void sum(std::span<float> values) override {
      team->offers_[own].assign(values.begin(), values.end());
      team->barrier_.arriveAndWait();
      std::ranges::fill(values, 0.0F);
      for (const std::vector<float>& offer : team->offers_)
        std::ranges::transform(values, offer, values.begin(), std::plus());
      team->barrier_.arriveAndWait();
    }

    Team* team;
    int own;
  };

 private:
  std::array<std::vector<float>, size> offers_;
  Barrier barrier_{size};
};

void checkFit(Model model, const Config& expected, FitOptions options) {
  options.batchSize = 4;
  options.epochs = 2;
  options.verbose = options.shuffle = false;
  const History history = model.fit(tensorsFrom(expected.at("inputs")), tensorsFrom(expected.at("targets")), options);
  CHECK(history.size() == expected.at("history").config().size());
  for (const auto& entry : expected.at("history").config()) {
    const std::string name = entry.key;
    CAPTURE(name);
    REQUIRE(history.contains(name));
    const std::vector<double>& got = history.at(name);
    CHECK_CLOSE(Tensor({got.size()}, {got.begin(), got.end()}), Tensor({2}, entry.value.as<std::vector<float>>()),
                tolerance);
  }
  CHECK_CLOSE(valuesOf(model), tensorsFrom(expected.at("trained")), tolerance);
}

FitOptions optionsOf(const Config& row) {
  FitOptions options{.validationSplit = 0.2, .sampleWeight = tensorsFrom(row.at("sample_weights"))};
  for (const float weight : row.get<std::vector<float>>("class_weights")) {
    options.classWeight.emplace(std::ssize(options.classWeight), weight);
  }
  return options;
}

TEST_CASE("a cluster that shares the batches out unevenly gives Keras' history and weights too") {
  for (const Config& row : readCases("training.jsonl")) {
    const std::string json = detail::writeJson(row.at("model"));
    const auto has = [&](const char* name) { return json.find(name) != std::string::npos; };
    if (has("BatchNormalization") || has("Circle") || has("Dice")) continue;  // which see only their own samples
    Team team;
    std::vector<std::jthread> threads;
    threads.reserve(Team::size);
    for (int rank = 0; rank < Team::size; ++rank) {
      Model model = modelFromJson(json);
      if (rank == 0) assignInOrder(model, tensorsFrom(row.at("weights")));
      threads.emplace_back([&, model, rank] {
        Team::Member member(team, rank);
        FitOptions options = optionsOf(row);
        options.cluster = &member;
        checkFit(model, row, options);
      });
    }
  }
}

TEST_CASE("fit gives Keras' history and weights, also once the model has been through a file, and on another device") {
  const TestGpu gpu;
  const Scratch folder;
  int index = 0;
  for (const Config& row : readCases("training.jsonl")) {
    const int number = index++;
    CAPTURE(number);
    Model model = modelFromJson(detail::writeJson(row.at("model")));
    assignInOrder(model, tensorsFrom(row.at("weights")));
    saveModel(model, folder / "compiled.keras");
    checkFit(model, row, optionsOf(row));
    checkFit(loadModel(folder / "compiled.keras"), row, optionsOf(row));
    FitOptions elsewhere = optionsOf(row);
    elsewhere.device = DeviceType::Cuda;
    checkFit(loadModel(folder / "compiled.keras"), row, elsewhere);
  }
}

TEST_CASE("training goes on from where Keras saved it") {
  for (const Config& row : readCases("training-files.jsonl")) {
    const auto file = row.get<std::string>("file");
    CAPTURE(file);
    checkFit(loadModel(sourcePath("tests/fixtures/files/" + file)), row, {});
  }
}

TEST_CASE("the C++ optimizers, losses and metrics have the options that Keras saved for the same arguments") {
  std::vector<std::pair<std::string, Config>> objects;
  const std::function<void(const ConfigValue&)> collect = [&](const ConfigValue& value) {
    if (value.isList()) std::ranges::for_each(value.list(), collect);
    if (!value.isConfig() || !value.config().contains("module")) return;
    objects.emplace_back(value.config().get<std::string>("class_name"), value.config().get<Config>("config"));
  };
  for (const Config& row : readCases("training.jsonl")) {
    for (const auto& entry : row.at("model").config().at("compile_config").config()) collect(entry.value);
  }
  const auto check = [&](const std::string& className, const Config& config) {
    const auto matches = [&](const std::pair<std::string, Config>& object) {
      return object.first == className && std::ranges::all_of(config, [&](const auto& entry) {
               const ConfigValue* theirs = object.second.find(entry.key);
               if (theirs == nullptr || !entry.value.isNumber()) return theirs != nullptr && *theirs == entry.value;
               const double number = theirs->isNull() ? 0 : theirs->as<double>();
               return std::abs(entry.value.template as<double>() - number) <= 1e-6 * std::abs(number);
             });
    };
    CHECK_MESSAGE(std::ranges::any_of(objects, matches), className);
  };
  for (const Optimizer& optimizer :
       {Lamb({.learningRate = 0.02, .weightDecay = 0.1}), Adafactor({0.05, -0.6, 1e-30, 1e-3, 0.8}),
        Muon({.learningRate = 0.02, .weightDecay = 0.3, .adamLrRatio = 0.5}),
        SGD({.learningRate = 0.1, .momentum = 0.5, .ema = {0.6, 4}}),
        Nadam(
            {.learningRate = 0.05, .weightDecay = 0.2, .clip = {.globalNorm = 0.3}, .gradientAccumulationSteps = 2})}) {
    check(optimizer.className(), optimizer.config());
  }
  for (const Loss& loss : {losses::Dice(), losses::Tversky({0.3, 0.8, {1}}), losses::CTC(), losses::Circle({4, 0.3}),
                           losses::CategoricalGeneralizedCrossEntropy(0.3)}) {
    check(loss.name(), loss.config().value());
  }
  using namespace metrics;
  for (const Metric& metric :
       {BinaryIoU({.threshold = 0.4}), MeanIoU(3, {.ignoreClass = 2, .sparseYPred = false}),
        IoU(3, {0, 2}, {.sparseYPred = false}), F1Score(), F1Score({ClassAverage::Weighted}),
        FBetaScore(2, {ClassAverage::Macro, 0.3}), Precision({.topK = 2}), Precision({.thresholds = {0.7, 0.2, 0.5}}),
        FalsePositives({0.4}), PrecisionAtRecall(0.55, {20}), RecallAtPrecision(0.45),
        SensitivityAtSpecificity(0.35, {.classId = 1}), SpecificityAtSensitivity(0.35, {1}), AUC({.multiLabel = true}),
        R2Score(), R2Score({ClassAggregation::VarianceWeightedAverage, 2}), R2Score({ClassAggregation::EachApart})}) {
    check(metric.name(), metric.config().value());
  }
}

// On TensorFlow, `fit` loses the optimizer's first copy of the weights, which so collapse to zero.
TEST_CASE("ScheduleFreeAdamW takes the steps of Keras on JAX") {
  Model model = Sequential({1}).add(Dense(1, {.useBias = false, .kernelInitializer = "ones"}));
  model.compile(
      {.optimizer = ScheduleFreeAdamW({.learningRate = 0.3, .warmupSteps = 3, .weightDecay = 0.1}), .loss = "mse"});
  for (const float expected : {0.9F, 0.7824311F, 0.63839924F, 0.50280213F, 0.38072544F}) {
    model.trainOnBatch(Tensor::full({1, 1}, 1), Tensor::zeros({1, 1}));
    CHECK_CLOSE(valuesOf(model)[0], Tensor::full({1, 1}, expected));
  }
}

Sequential noisyModel() {
  setRandomSeed(3);
  Sequential model({4});
  model.add(Dense(8)).add(BatchNormalization()).add(Dropout(0.5F)).add(Dense(2));
  model.compile({.optimizer = Nadam({.learningRate = schedules::CosineDecay(0.05, 12)}), .loss = "mse"});
  return model;
}

TEST_CASE("a run that resumes from a checkpoint matches one that never stopped") {
  const Scratch folder;
  const Tensor x = noise({10, 4});
  const Tensor y = noise({10, 2}, 2);
  Sequential whole = noisyModel();
  const History history = whole.fit(x, y,
                                    {.batchSize = 4,
                                     .epochs = 4,
                                     .verbose = false,
                                     .callbacks = {ModelCheckpoint(folder / "{epoch:02d}.keras")},
                                     .seed = 5});
  Model resumed = loadModel(folder / "02.keras");
  const History rest = resumed.fit(x, y, {.batchSize = 4, .epochs = 4, .verbose = false, .initialEpoch = 2, .seed = 5});
  CHECK_CLOSE(valuesOf(resumed), valuesOf(whole), 0);
  CHECK(rest.at("loss") == std::vector(history.at("loss").begin() + 2, history.at("loss").end()));
}

TEST_CASE("Dropout in a loaded file drops in fit, and not in evaluate") {
  const Scratch folder;
  Sequential original({1000});
  original.add(Dropout(0.2F)).add(PReLU());
  original.compile({.optimizer = SGD({.learningRate = 0}), .loss = "mse"});
  saveModel(original, folder / "dropout.keras");
  Model model = loadModel(folder / "dropout.keras");
  const Tensor ones = Tensor::full({20, 1000}, 1);
  const std::vector<double> loss = model.fit(ones, ones, {.epochs = 2, .verbose = false, .seed = 1}).at("loss");
  CHECK(std::abs(loss[0] - 0.25) < 0.015);  // the variance of a kept element is rate / (1 - rate)
  CHECK(loss[0] != loss[1]);
  CHECK(model.evaluate(ones, ones).at("loss") == 0);
}

TEST_CASE("a loss of one's own is left out of the file, and the optimizer's state is not") {
  const Scratch folder;
  const Loss own = [](const Tensor& target, const Tensor& prediction) { return ops::abs(prediction - target); };
  Sequential model({2});
  model.add(Dense(1));
  model.compile({.optimizer = "adam", .loss = own});
  model.trainOnBatch(noise({3, 2}), noise({3, 1}));
  saveModel(model, folder / "own.keras");
  Model loaded = loadModel(folder / "own.keras");
  CHECK_REFUSES(ValueError, "no loss", loaded.trainOnBatch(noise({3, 2}), noise({3, 1})));
  loaded.compile({.loss = own});
  for (Model* each : {static_cast<Model*>(&model), &loaded}) each->trainOnBatch(noise({3, 2}, 4), noise({3, 1}, 5));
  CHECK_CLOSE(valuesOf(loaded), valuesOf(model), 0);
  CHECK_FALSE(loadModel(folder / "own.keras", {.compile = false}).isCompiled());
}

TEST_CASE("compile settings that lamina lacks stop training, and nothing else") {
  const auto check = [](const std::string& settings, std::string_view message) {
    Model model = modelFromJson(R"({"class_name": "Sequential", "config": [{"class_name": "Dense", "config":
        {"units": 1, "batch_input_shape": [null, 2]}}], "compile_config": )" +
                                settings + "}");
    CHECK(model.predict(ramp({3, 2})).shape() == Shape{3, 1});
    CHECK_REFUSES(ValueError, message, model.trainOnBatch(ramp({3, 2}), ramp({3, 1})));
  };
  check(R"({"loss": "lovasz"})", "'lovasz'");
  check(R"({"loss": "mse", "optimizer": "shampoo"})", "'shampoo'");
  check(R"({"loss": "mse", "optimizer": {"class_name": "Adam", "config": {"warp": true}}})", "warp");
  check(R"({"loss": {"module": "mine", "class_name": "Huber", "config": {}}})", "mine.Huber");
  check(R"({"loss": [1, 2]})", "cannot be read");
}

TEST_CASE("the CSV log has a row for each epoch, and names stay text") {
  const Scratch folder;
  Sequential model({1});
  model.add(Dense(1, {.useBias = false, .kernelInitializer = "ones"}));
  const Metric three([](const Tensor& target, const Tensor&) { return target * 0 + 3; }, "=a,\"b\"");
  model.compile({.optimizer = SGD({.learningRate = 0.25}), .loss = "mse", .metrics = {three}});
  const CSVLogger logger(folder / "log.csv", {.append = true});
  model.fit(ramp({1, 1}), Tensor::zeros({1, 1}), {.verbose = false, .callbacks = {logger}});
  model.fit(ramp({1, 1}), Tensor::zeros({1, 1}),
            {.epochs = 2, .verbose = false, .callbacks = {logger}, .initialEpoch = 1});
  CHECK(readFile(folder / "log.csv") == "epoch,\"'=a,\"\"b\"\"\",loss\n0,3,1\n1,3,0.25\n");
}

}  // namespace
}  // namespace lamina::test
