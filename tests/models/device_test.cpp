// What a model asks of a device: how often it compiles, and what it reads back.
#include "support/support.hpp"
#include "support/test_gpu.hpp"

namespace lamina::test {
namespace {

constexpr DeviceType onGpu = DeviceType::Cuda;

Model smallNetwork(int inputs, int outputs) {
  Sequential model({inputs});
  model.add(Dense(4, {.activation = "tanh", .biasInitializer = "random_normal"})).add(Dense(outputs));
  return model;
}

TEST_CASE("a device that the build or the machine lacks is refused by name" * doctest::skip(TestGpu::isReal())) {
  Model model = smallNetwork(2, 1);
  model.compile({.loss = "mse"});
  const Tensor x = noise({1, 2});
  CHECK_REFUSES(ValueError, "the device cuda", model.predict(x, {.device = DeviceType::Cuda}));
  CHECK_REFUSES(ValueError, "cuda", Session(model, {.device = DeviceType::Cuda}));
  CHECK_REFUSES(ValueError, "cuda", model.fit(x, noise({1, 1}), {.verbose = false, .device = DeviceType::Cuda}));
}

TEST_CASE("a Session on a GPU records one graph, and replays it on new inputs, also after a bad one") {
  const TestGpu gpu;
  const Symbol ids = Input({1}, {.dtype = DType::Int32});
  const Model model(ids, Rescaling(2)(Embedding(3, 1, {.name = "table"})(ids)));
  model.layer("table").setWeight("embeddings", ramp({3, 1}));
  Session session(model, {.device = onGpu});
  for (const int id : {0, 1, 2, 3, 0}) {
    session.input<std::int32_t>(0)[0] = id;
    if (id == 3) {
      CHECK_REFUSES(ValueError, "'table' (Embedding): the index 3 is out of range", session.run());
    } else {
      session.run();
      CHECK(session.output(0)[0] == static_cast<float>(2 * (id + 1)));
    }
  }
  if (TestGpu::isReal()) return;
  CHECK(gpu.recordings() == 1);
  CHECK(gpu.replays() == 4);
}

TEST_CASE("a Session on a GPU takes and gives text") {
  const TestGpu gpu;
  const Tensor words =
      Tensor::of<std::string>({3}, {"one", "two", "a word that is too long for a string's own buffer"});
  const Symbol text = Input({2}, {.dtype = DType::String});
  const Symbol next = StringLookup({.vocabulary = words.toVector<std::string>()})(text) + 1;
  Session session(Model(text, StringLookup({.vocabulary = words.toVector<std::string>(), .invert = true})(next)),
                  {.device = onGpu});
  for (int run = 0; run < 3; ++run) {
    session.setInput(0, Tensor::of<std::string>({1, 2}, {"one", "two"}));
    session.run();
    CHECK(std::ranges::equal(session.output<std::string>(0), words.values<std::string>().subspan(1)));
  }
}

TEST_CASE("each of many lengths is compiled once") {
  const TestGpu gpu;
  const Symbol x = Input({None, 2});
  const Model model(x, MultiHeadAttention(1, 2)({x, x}));
  for (int round = 0; round < 2; ++round) {
    for (int length = 1; length <= 50; ++length) model.predict(noise({1, length, 2}), {.device = onGpu});
  }
  CHECK(gpu.compilations() == 50);
}

TEST_CASE("weights stay on the device while it trains them, and any device may go on from there") {
  const TestGpu gpu;
  const auto make = [] {
    setRandomSeed(5);
    Model model = smallNetwork(500, 1);
    model.compile({.optimizer = "adam", .loss = "mse"});
    return model;
  };
  Model moving = make();
  moving.weights();  // which draws them
  Model staying = make();
  staying.weights();
  const Tensor x = noise({3, 500});
  const Tensor y = noise({3, 1}, 2);
  for (int step = 0; step < 4; ++step) moving.trainOnBatch(x, y, {.device = onGpu});
  CHECK(gpu.downloadedBytes() < 500);
  moving.trainOnBatch(x, y);
  moving.trainOnBatch(x, y, {.device = onGpu});
  for (int step = 0; step < 6; ++step) staying.trainOnBatch(x, y);
  CHECK_CLOSE(moving.predict(x), staying.predict(x), 1e-4);
}

TEST_CASE("models that train each other's weights in turns stop compiling, and stay right") {
  const TestGpu gpu;
  const Model generator = smallNetwork(2, 3);
  Model critic = smallNetwork(3, 1);
  const Symbol seed = Input({2});
  Model both(seed, critic(generator(seed)));
  critic.compile({.optimizer = "sgd", .loss = "mse"});
  both.compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor seeds = noise({4, 2});
  const Tensor verdicts = noise({4, 1}, 2);
  const auto takeTurns = [&] {
    for (int round = 0; round < 6; ++round) {
      const Tensor made = generator.predict(seeds, {.device = onGpu});
      CHECK_CLOSE(made, generator.forward(seeds));
      critic.setTrainable(true);
      critic.trainOnBatch(made, verdicts, {.device = onGpu});
      critic.setTrainable(false);
      const double loss = ops::mean(ops::square(both.forward(seeds) - verdicts)).values()[0];
      CHECK(both.trainOnBatch(seeds, verdicts, {.device = onGpu}).at("loss") == doctest::Approx(loss));
    }
  };
  takeTurns();
  const std::int64_t compilations = gpu.compilations();
  takeTurns();
  CHECK(gpu.compilations() == compilations);
}

TEST_CASE("a Session runs fewer samples than it was made for, and leaves the others' outputs and states alone") {
  const TestGpu gpu;
  Sequential model({None, 1});
  model.add(SimpleRNN(1, {.activation = "linear", .kernelInitializer = "ones", .recurrentInitializer = "ones"}));
  for (const DeviceType device : {DeviceType::Cpu, onGpu}) {
    Session sums(model, {.inputShapes = {{3, 1, 1}}, .stateful = true, .device = device, .fewestSamples = 2});
    std::ranges::copy(ramp({3}).toVector(), sums.input(0).begin());
    const auto totals = [&] { return std::vector(sums.output(0).begin(), sums.output(0).end()); };
    sums.run();
    sums.runFirst(2);
    CHECK(totals() == std::vector<float>{2, 4, 3});
    sums.runFirst(3);
    CHECK(totals() == std::vector<float>{3, 6, 6});
    CHECK_THROWS_AS(sums.runFirst(1), ValueError);
    CHECK_THROWS_AS(sums.runFirst(4), ValueError);
  }
}

}  // namespace
}  // namespace lamina::test
