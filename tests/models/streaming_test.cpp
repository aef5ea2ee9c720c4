// A stateful Session gives what the whole sequence would, or else it is refused.
#include "support/support.hpp"

namespace lamina::test {
namespace {

/// For a model that gives a result for each step, or else for the last.
void checkPieces(const Model& model, const Tensor& whole, int length) {
  Session session(model, {.inputShapes = {whole.shape().with(1, length)}, .stateful = true});
  Tensors results;
  for (int first = 0; first < whole.shape()[1].value(); first += length) {
    session.setInput(0, ops::sliceAxis(whole, 1, {first, first + length}));
    session.run();
    results.push_back(session.outputTensor(0));
  }
  CHECK_CLOSE(results[0].rank() > 2 ? ops::concatenate(results, 1) : results.back(), model.predict(whole));
}

/// Adds each step's place to it.
struct Positions : LayerOf<Positions> {
  std::string className() const override { return "Positions"; }
  Tensors forward(const Tensors& inputs, Context&) const override {
    return {inputs[0] + ops::expandDims(ops::arange(inputs[0].shape()[1]), -1)};
  }
};

void stream(const Symbol& input, const Symbol& output) {
  const Session session(Model(input, output), {.inputShapes = {input.shape().with(0, 1).with(1, 1)}, .stateful = true});
}

TEST_CASE("layers that are not stateful stream, also shared, masked or inside TimeDistributed") {
  const Symbol x = Input({None, 3, 2});
  const GRU shared(2, {.returnSequences = true});
  const Symbol steps = Masking()(TimeDistributed(SimpleRNN(2))(x));
  const Tensor signal = noise({1, 6, 3, 2}) * Tensor({6, 1, 1}, {1, 1, 0, 1, 1, 1});  // the third step is masked
  checkPieces({x, LSTM(4, {.returnSequences = true})(shared(shared(steps)))}, signal, 2);
}

TEST_CASE("a model that fixes its number of steps takes pieces of any length") {
  Sequential inner({6, 4});
  inner.add(LSTM(4, {.returnSequences = true})).add(LayerNormalization()).add(Conv1D(4, 1)).add(Dropout(0.5F));
  const Symbol tokens = Input({6}, {.dtype = DType::Int32});
  const Symbol words = Embedding(5, 4, {.maskZero = true})(Hashing(5)(tokens));
  const Symbol turned = Permute({2, 1})(ReLU()(Permute({2, 1})(Add()({words, inner(words)}))));
  const Model model(tokens, Dense(3, {.activation = "softmax"})(GRU(2)(Dense(3)(turned))));
  for (const int length : {1, 3, 6}) checkPieces(model, Tensor::of<std::int32_t>({1, 6}, {3, 9, 0, 4, 7, 1}), length);
}

TEST_CASE("a stateful layer's masked step repeats the output of the piece before") {
  checkPieces(Sequential({None, 1}).add(Masking()).add(GRU(2, {.stateful = true})), Tensor({1, 2, 1}, {1, 0}), 1);
}

TEST_CASE("tokens are looked up and encoded step by step") {
  Sequential model(Input({None}, {.dtype = DType::String}));
  model.add(StringLookup({.vocabulary = {"a", "b"}})).add(CategoryEncoding(3, {.outputMode = OutputMode::OneHot}));
  checkPieces(model.add(GRU(2)), Tensor::of<std::string>({1, 4}, {"b", "?", "a", "b"}), 2);
}

TEST_CASE("an input that is no sequence may join the last state") {
  const Symbol signal = Input({4, 2});
  const Symbol facts = Input({3});
  const Model model({signal, facts}, Dense(2)(Concatenate()({GRU(2)(signal), Dense(2)(facts)})));
  Session session(model, {.inputShapes = {Shape{1, 2, 2}, Shape{1, 3}}, .stateful = true});
  session.setInput(1, noise({3}));
  for (const Tensor& piece : ops::split(noise({1, 4, 2}), 2, 1)) {
    session.setInput(0, piece);
    session.run();
  }
  CHECK_CLOSE(session.outputTensor(0), model.predict({noise({1, 4, 2}), noise({1, 3})})[0]);
}

TEST_CASE("a model that looks across steps in any other way is refused") {
  for (const Dim steps : {None, Dim(4)}) {
    const Symbol x = Input({steps, 2});
    const Symbol states = GRU(2, {.returnSequences = true})(x);
    const Symbol last = GRU(2)(x);
    CHECK_REFUSES(ValueError, "'filter' (Conv1D): it may mix the steps",
                  stream(x, LSTM(2)(Conv1D(2, 2, {.padding = Padding::Causal, .name = "filter"})(x))));
    CHECK_REFUSES(ValueError, "mix the steps", stream(x, GlobalMaxPooling1D()(states)));
    CHECK_REFUSES(ValueError, "mix the steps", stream(x, Attention()({states, states})));
    CHECK_REFUSES(ValueError, "mix the steps", stream(x, Softmax({.axis = 1})(states)));
    CHECK_REFUSES(ValueError, "mix the steps", stream(x, ZeroPadding1D(1)(states)));
    CHECK_REFUSES(ValueError, "mix the steps", stream(x, Multiply()({states, Reshape({1, 2})(last)})));
    CHECK_REFUSES(ValueError, "by their place", stream(x, GRU(2)(Positions()(x))));
    const GRU twice(2, {.returnSequences = true, .stateful = true});
    CHECK_REFUSES(ValueError, "second call", stream(x, twice(twice(x))));
    CHECK_REFUSES(ValueError, "along the input's steps", stream(x, LSTM(2)(RepeatVector(3)(last))));
    CHECK_REFUSES(ValueError, "goes backwards", stream(x, Bidirectional(GRU(1))(x)));
    CHECK_REFUSES(ValueError, "initial state", stream(x, GRU(2)(x, {.initialState = {last}})));
  }
  const Symbol fixed = Input({4, 2});
  CHECK_REFUSES(ValueError, "mix the steps", Session(Model(fixed, Flatten()(fixed)), {.stateful = true}));
  CHECK_REFUSES(ShapeError, "PReLU", stream(fixed, GRU(2)(PReLU()(fixed))));  // it has a weight for each step
}

}  // namespace
}  // namespace lamina::test
