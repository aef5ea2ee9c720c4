// What the fixtures cannot show of recurrent and attention layers.
#include "support/support.hpp"

namespace lamina::test {
namespace {

TEST_CASE("a Session streams a stateful model one step at a time, and predict keeps no state") {
  const Symbol x = Input({None, 2}, {.batchSize = 1});
  const Symbol hidden = GRU(3, {.returnSequences = true, .stateful = true})(x);
  const Model model(x, LSTM(2, {.returnSequences = true, .stateful = true})(hidden));
  const Tensor signal = noise({1, 5, 2});
  const Tensor whole = model.predict(signal);
  CHECK_CLOSE(model.predict(signal), whole, 0);

  Session session(model, {.inputShapes = {Shape{1, 1, 2}}, .threads = 1});
  const auto step = [&](Session& stream, std::size_t index) {
    std::ranges::copy(signal.values().subspan(2 * index, 2), stream.input(0).begin());
    stream.run();
    CHECK_CLOSE(Tensor::wrap({2}, stream.output(0)), Tensor::wrap({2}, whole.values().subspan(2 * index, 2)));
  };
  for (std::size_t index = 0; index < 4; ++index) step(session, index);
  Session copy = session;
  session.resetStates();
  step(session, 0);
  step(copy, 4);
}

TEST_CASE("states that are handed on continue a sequence") {
  const LSTM lstm(3, {.returnState = true});
  const Tensor x = noise({2, 6, 2});
  const Tensors halves = ops::split(x, 2, 1);
  const Tensors first = lstm.forward(Tensors{halves[0]});
  CHECK_CLOSE(lstm.forward(Tensors{halves[1]}, {.initialState = {first[1], first[2]}}), lstm.forward(Tensors{x}));
  CHECK_REFUSES(ShapeError, "initial states of the shapes (2, 3), (2, 3)",
                lstm.forward(Tensors{x}, {.initialState = {first[1]}}));
}

TEST_CASE("a large batch, whose steps project their own inputs, gives what its samples give alone") {
  const auto check = [](const Layer& layer, const Shape& shape) {
    const Symbol x = Input(shape);
    const Model model(x, layer(shape.rank() == 2 ? Masking()(x) : x));
    const Tensor samples = ops::maximum(noise(Shape{13} + shape), 0);
    CHECK_CLOSE(model.predict(samples), model.predict(samples, {.batchSize = 1}));
  };
  check(LSTM(5, {.biasInitializer = "random_normal", .returnSequences = true}), {4, 2});
  check(Bidirectional(GRU(3, {.biasInitializer = "random_normal"})), {4, 2});
  check(ConvLSTM1D(2, 2, {.strides = 2, .biasInitializer = "random_normal"}), {3, 5, 2});
}

TEST_CASE("a cell on its own is one step") {
  const GRUCell cell(3);
  const Tensor x = noise({2, 1, 4});
  const Tensor state = noise({2, 3}, 2);
  CHECK_CLOSE(cell.forward({ops::squeeze(x, 1), state})[0], RNN(cell).forward(x, {.initialState = {state}}));
}

TEST_CASE("an LSTM starts with its forget gate open") {
  const LSTM lstm(2, {.biasInitializer = initializers::Constant(3)});
  lstm.build({Shape{None, None, 1}});
  CHECK_CLOSE(lstm.weights().at("cell/bias"), Tensor({8}, {3, 3, 1, 1, 3, 3, 3, 3}));
}

TEST_CASE("an id outside the vocabulary is an error that names the layer") {
  Sequential model(Input({2}, {.dtype = DType::Int32}));
  model.add(Embedding(5, 3, {.name = "words"}));
  CHECK_REFUSES(ValueError, "layer 'words' (Embedding): the index 5 is out of range",
                model.predict(Tensor::of<std::int32_t>({1, 2}, {4, 5})));
  CHECK(model.predict(Tensor::of<std::int32_t>({1, 2}, {4, 0})).shape() == Shape{1, 2, 3});
}

TEST_CASE("a mask holds with an initial state, and a saved file names it, as Keras needs") {
  const Symbol x = Input({None, 1});
  const Symbol state = Input({2});
  const Model model({x, state}, GRU(2, {.kernelInitializer = "ones", .recurrentInitializer = "ones"})(
                                    Masking()(x), {.initialState = {state}}));
  const std::string json = modelToJson(model);
  CHECK_MENTIONS(json, R"("kwargs": {"mask": )");
  CHECK_CLOSE(modelFromJson(json).predict({Tensor({1, 3, 1}, {0, 1, 0}), noise({1, 2})}),
              model.predict({Tensor({1, 1, 1}, {1}), noise({1, 2})}));
}

TEST_CASE("call options that a layer does not take are refused") {
  const Symbol x = Input({3, 2});
  CHECK_REFUSES(ValueError, "attention", Dense(1)(x, {.useCausalMask = true}));
  CHECK_REFUSES(ShapeError, "a query, a value", MultiHeadAttention(1, 1)(x));
  const Symbol flat = Input({2});
  CHECK_REFUSES(ShapeError, "rank 3", MultiHeadAttention(1, 1)({flat, flat}));
  CHECK_REFUSES(ValueError, "stateful", TimeDistributed(GRU(1, {.stateful = true}))(Input({2, 3, 1})));
}

TEST_CASE("dropout inside a recurrent layer draws one mask for each sequence") {
  // With every weight 1 and inputs of 1, a mask of 0 or 2 decides the whole sequence.
  const auto check = [](float dropout, float recurrentDropout, const std::vector<float>& kept,
                        const std::vector<float>& dropped) {
    const SimpleRNN layer(1, {.activation = "linear",
                              .kernelInitializer = "ones",
                              .recurrentInitializer = "ones",
                              .dropout = dropout,
                              .recurrentDropout = recurrentDropout,
                              .returnSequences = true,
                              .seed = 1});
    const Tensor x = Tensor::full({400, 3, 1}, 1);
    const Tensor y = layer.forward(x, {.training = true});
    int keptCount = 0;
    for (std::span rest = y.values(); !rest.empty(); rest = rest.subspan(3)) {
      const bool isKept = std::ranges::equal(rest.first(3), kept);
      CHECK((isKept || std::ranges::equal(rest.first(3), dropped)));
      keptCount += isKept ? 1 : 0;
    }
    CHECK(std::abs(keptCount - 200) < 40);
    CHECK_CLOSE(layer.forward(x), ops::cumsum(x, 1));
  };
  check(0.5F, 0, {2, 4, 6}, {0, 0, 0});
  check(0, 0.5F, {1, 3, 7}, {1, 1, 1});
}

TEST_CASE("gates that have masks of their own compute the same where nothing is dropped") {
  constexpr float never = 1e-12F;
  const auto check = [](const Layer& layer, const Shape& shape) {
    CHECK_CLOSE(layer.forward(noise(shape), {.training = true}), layer.forward(noise(shape)));
  };
  check(LSTM(2, {.dropout = never, .recurrentDropout = never, .seed = 1}), {2, 3, 4});
  check(GRU(2, {.dropout = never, .recurrentDropout = never, .seed = 1, .resetAfter = false}), {2, 3, 4});
  check(ConvLSTM1D(2, 2,
                   {.dataFormat = DataFormat::ChannelsFirst, .dropout = never, .recurrentDropout = never, .seed = 1}),
        {2, 3, 4, 3});
}

TEST_CASE("noise layers have Keras' means and variances in training") {
  const auto check = [](const Layer& layer, const Tensor& x, double mean, double variance) {
    INFO(layer.className());
    const Tensor y = layer.forward(x, {.training = true}) - mean;
    CHECK(std::abs(ops::mean(y).values()[0]) < 0.05);
    CHECK(ops::mean(ops::square(y)).values()[0] == doctest::Approx(variance).epsilon(0.05));
  };
  const Tensor ones = Tensor::full({200, 2, 100}, 1);
  check(GaussianNoise(2, {.seed = 1}), ones, 1, 4);
  check(GaussianDropout(0.2F, {.seed = 1}), ones, 1, 0.25);
  check(SpatialDropout1D(0.5F, {.seed = 1}), ones, 1, 1);
  check(AlphaDropout(0.3F, {.seed = 1}), initializers::RandomNormal({.stddev = 1, .seed = 1})({40'000}), 0, 1);
  const Tensor channels = SpatialDropout1D(0.5F).forward(ones, {.training = true});
  CHECK_CLOSE(ops::min(channels, {1}), ops::max(channels, {1}));
}

}  // namespace
}  // namespace lamina::test
