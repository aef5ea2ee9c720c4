// A program written against 0.1.0. It checks only what succeeded then, by arithmetic, and exits with 0 if all holds.
#include <lamina/lamina.hpp>

#include <cmath>
#include <filesystem>
#include <iostream>
#include <random>

using namespace lamina;
namespace fs = std::filesystem;

namespace {

int failures = 0;

void expect(bool holds, int line = __builtin_LINE()) {
  if (!holds) std::cerr << "line " << line << " does not hold\n";
  failures += holds ? 0 : 1;
}

bool holds(const Tensor& tensor, const std::vector<float>& values) {
  const std::vector<float> got = ops::cast(tensor, DType::Float32).toVector();
  return std::ranges::equal(got, values, [](float left, float right) { return std::abs(left - right) < 1e-4F; });
}

class Gain : public LayerOf<Gain> {
 public:
  explicit Gain(float offset) : offset_(offset) {}
  static Gain fromConfig(const Config& config) { return Gain(config.get<float>("offset")); }

  std::string className() const override { return "Gain"; }
  Config config() const override { return {{"offset", offset_}}; }
  void build(const Shapes& inputs, Builder& builder) const override {
    builder.addWeight("gain", {inputs[0].back()}, {.initializer = "ones"});
    builder.addLayer("inner", ReLU());
  }
  Tensors forward(const Tensors& inputs, Context& context) const override {
    return {context.call(context.layer("inner"), inputs[0] * context.weight("gain") + offset_)};
  }

 private:
  float offset_;
};

class Repeated : public Dataset {
 public:
  std::int64_t batchCount() const override { return 2; }
  Batch batch(std::int64_t /*index*/) override { return {Tensor({1, 1}, {1}), Tensor({1, 1}, {100})}; }
};

struct Counter : Callback {
  void onBatchEnd(TrainingRun& /*run*/) override { ++batches; }
  int batches = 0;
};

/// x0 + x1 + 1, twice.
Sequential summing() {
  Sequential model({2}, {.name = "sums"});
  model.add(Dense(2, {.kernelInitializer = "ones", .biasInitializer = "ones", .name = "dense"}));
  return model;
}

void tensors() {
  const Tensor x({2, 2}, {1, 2, 3, 4});
  expect(holds(ops::matmul(x, x), {7, 10, 15, 22}));
  expect(holds(ops::sum(x * 2 - 1, {0}), {6, 10}));
  expect(holds(ops::take(x, Tensor::of<std::int32_t>({1}, {-1})), {3, 4}));
  expect(holds(ops::take(x, Tensor({1}, {1.5F})), {3, 4}));
  expect(holds(ops::argmax(x), {1, 1}));
  expect(holds(ops::slice(x, {{1, 2}}), {3, 4}));
  expect(holds(grad([](const Tensor& y) { return ops::sum(y * y); })(x), {2, 4, 6, 8}));
  const auto add = [](const ScanValues& before) { return ScanValues{{before.carries[0] + before.items[0]}}; };
  expect(holds(ops::scan(add, {{Tensor::zeros({2})}, {x}}).carries[0], {4, 6}));
  const Config config{{"sizes", std::vector{1, 2}}, {"name", "a"}};
  expect(config.get<std::vector<int>>("sizes")[1] == 2 && config.at("name") == "a" && config.get("other", 3) == 3);
}

void graphs() {
  const Symbol image = Input({None, None, 1}, {.name = "image"});
  const Conv2D shared(1, 2, {.useBias = false, .kernelInitializer = "ones", .name = "conv"});
  const Symbol sum = Add({.name = "sum"})({shared(image), shared(ReLU()(image))});
  const Model model(image, GlobalMaxPooling2D()(ZeroPadding2D(1)(sum)));
  const Tensor pixels({1, 2, 2, 1}, {1, -2, 3, 4});
  expect(holds(model.predict(pixels), {14}));
  expect(holds(predictLayer(model, "sum", {pixels})[0], {14}));
  expect(holds(Model(model.input(), model.layer("sum").output()).predict(pixels), {14}));
  expect(shared.outputShape(1) == Shape{None, None, None, 1} && shared.inboundLayers().size() == 2);
  expect(shared.computeOutputShape(Shape{1, 5, 4, 1}) == Shape{1, 4, 3, 1});
  expect(model.paramCount() == 4 && summarize(model).totalParams == 4 && !model.summary().empty());
  expect(findSizes(model).axes.at(0).sizes.minimum == 2);
  expect(diff(model, model).differences.empty());
}

void sequences() {
  const Symbol ids = Input({None}, {.dtype = DType::Int32});
  const Symbol ones = Embedding(3, 1, {.embeddingsInitializer = "ones", .maskZero = true})(ids);
  const SimpleRNN counting(1, {.activation = "linear", .kernelInitializer = "ones", .recurrentInitializer = "ones"});
  const Symbol count = counting(ones);
  const Tensor text = Tensor::of<std::int32_t>({1, 3}, {2, 0, 1});
  expect(holds(Model(ids, counting(ones, {.initialState = {count}})).predict(text), {4}));

  Session stream(Model(ids, count), {.inputShapes = {Shape{1, 3}}, .threads = 1, .stateful = true});
  stream.setInput(0, text);
  stream.run();
  stream.run();
  expect(stream.output(0)[0] == 4);

  TextVectorization tokens({.outputSequenceLength = 3});
  tokens.adapt(Tensor::of<std::string>({2}, {"b a", "A!"}));
  expect(holds(tokens.forward(Tensor::of<std::string>({1}, {"a c b"})), {2, 1, 3}));
}

void training() {
  Sequential model({1});
  model.add(Dense(1, {.useBias = false, .kernelInitializer = "zeros", .name = "dense"}));
  model.compile({.optimizer = SGD({.learningRate = 1}), .loss = "mae", .metrics = {"mse"}});
  Repeated data;
  Counter counter;
  const History history = model.fit(data, {.epochs = 2, .verbose = false, .callbacks = {std::ref(counter)}});
  expect(counter.batches == 4 && history.at("loss") == std::vector{99.5, 97.5});
  const Batch batch = data.batch(0);
  expect(model.evaluate(batch.inputs, batch.targets).at("mse") == 96 * 96);
  model.setLearningRate(2);
  expect(model.trainOnBatch(batch.inputs, batch.targets).at("loss") == 96);
  expect(holds(model.layer("dense").weights().at("kernel"), {6}));
  model.setTrainable(false);
  expect(model.trainableParamCount() == 0);
}

void files(const fs::path& scratch) {
  const Tensor x({1, 2}, {2, 3});
  for (const char* name : {"m.keras", "m.h5"}) {
    saveModel(summing(), scratch / name);
    expect(holds(loadModel(scratch / name).predict(x), {6, 6}));
  }
  Model changed = summing();
  changed.layer("dense").setWeight("bias", Tensor({2}, {0, 5}));
  saveWeights(changed, scratch / "m.weights.h5");
  Model rebuilt = modelFromJson(modelToJson(summing()));
  loadWeights(rebuilt, scratch / "m.weights.h5");
  expect(holds(rebuilt.predict(x), {5, 10}));

  const Symbol input = Input({2});
  saveModel(Model(input, Gain(-2.5F)(input)), scratch / "own.keras");
  expect(holds(loadModel(scratch / "own.keras", {.customLayers = {customLayer<Gain>("Gain")}}).predict(x), {0, 0.5F}));
  expect(holds(loadArchitecture(scratch / "m.keras", {.replacements = {{"dense", Rescaling(2)}}}).predict(x), {4, 6}));
  saveNpy(x, scratch / "x.npy");
  expect(holds(loadNpy(scratch / "x.npy"), {2, 3}));
}

/// Its two Dense layers change places with the order in which a call's mask and state are walked.
Model maskedAndStarted() {
  const Symbol x = Input({1, 1});
  const Symbol mask = Flatten()(Dense(1, {.useBias = false, .name = "of_mask"})(x));
  const Symbol state = Flatten()(Dense(1, {.useBias = false, .name = "of_state"})(x));
  return {x, SimpleRNN(1)(x, {.mask = mask, .initialState = {state}})};
}

/// In the release's own file, the kernel of the mask is 2 and that of the state 3.
void savedWeights(const fs::path& folder) {
  Model model = maskedAndStarted();
  loadWeights(model, folder / "masked_and_started.weights.h5");
  expect(holds(model.layer("of_mask").weights().at("kernel"), {2}));
  expect(holds(model.layer("of_state").weights().at("kernel"), {3}));
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) return 2;
  const fs::path scratch = fs::temp_directory_path() / ("lamina-released-" + std::to_string(std::random_device()()));
  fs::create_directory(scratch);
  tensors();
  graphs();
  sequences();
  training();
  files(scratch);
  savedWeights(words[1]);
  fs::remove_all(scratch);
  return failures == 0 ? 0 : 1;
}
