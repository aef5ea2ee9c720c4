#include "support/support.hpp"

namespace lamina::test {
namespace {

Tensor strings(const Shape& shape, std::vector<std::string> values) { return Tensor::of(shape, std::move(values)); }
Tensor ids(const Shape& shape, std::vector<std::int64_t> values) { return Tensor::of(shape, std::move(values)); }

Model around(const Layer& layer, const Shape& shape = {1}, DType dtype = DType::String) {
  const Symbol x = Input(shape, {.dtype = dtype});
  return {x, layer(x)};
}

TEST_CASE("adapting finds the vocabulary that Keras found for the same texts") {
  const Model keras = loadModel(sourcePath("tests/fixtures/files/keras3-vectorizers.keras"));
  const Tensor texts = strings({6}, {"The cat, the HAT!", "a\tcat  sat; on the mat", "", "Übel: größer café",
                                     "dog's day, the end of the day", "The dog sat."});
  std::vector<TextVectorization> layers{TextVectorization({.maxTokens = 6, .outputSequenceLength = 4}),
                                        TextVectorization({.standardize = Standardize::Lower, .ngrams = {1, 2}}),
                                        TextVectorization({.outputMode = OutputMode::TfIdf})};
  const std::array<std::size_t, 3> outputs{0, 1, 5};
  for (std::size_t index = 0; index < layers.size(); ++index) {
    layers[index].adapt(texts);
    const auto& original = dynamic_cast<const TextVectorization&>(keras.outputs()[outputs.at(index)].layer());
    CHECK_CLOSE(layers[index].vocabulary(), original.vocabulary());
    CHECK_CLOSE(layers[index].forward(strings({1}, {"the new cat"})), original.forward(strings({1}, {"the new cat"})));
  }
}

TEST_CASE("integers that are equally common are ordered as numbers") {
  IntegerLookup lookup;
  lookup.adapt(ids({2, 3}, {9, 10, 3, 3, -1, -20}));
  CHECK_CLOSE(lookup.vocabulary(), ids({5}, {-1, 3, 10, 9, -20}));
}

TEST_CASE("a model that was compiled sees a new vocabulary, and a Session keeps the old one") {
  StringLookup lookup({.vocabulary = {"a", "b"}});
  const Model model = around(lookup);
  Session session(model);
  CHECK_CLOSE(model.predict(strings({1, 1}, {"b"})), ids({1, 1}, {2}));
  lookup.adapt(strings({1}, {"b"}));
  CHECK_CLOSE(model.predict(strings({1, 1}, {"b"})), ids({1, 1}, {1}));
  session.input<std::string>(0)[0] = "b";
  session.run();
  CHECK(session.output<std::int64_t>(0)[0] == 2);
}

TEST_CASE("without a fixed length, each batch is as long as its longest text") {
  const Model model = around(TextVectorization({.vocabulary = {"a", "b"}}));
  CHECK(model.outputShape() == Shape{None, None});
  CHECK_CLOSE(model.predict(strings({2, 1}, {"b", "a c b"})), ids({2, 3}, {3, 0, 0, 2, 1, 3}));
  CHECK_CLOSE(model.predict(strings({2, 1}, {"b", "A!"})), ids({2, 1}, {3, 2}));
  CHECK_CLOSE(model.predict(strings({2}, {"b a", "a b"}), {.batchSize = 1}), ids({2, 2}, {3, 2, 2, 3}));
  CHECK_REFUSES(ValueError, "output_sequence_length", Session{model});
}

TEST_CASE("strings pass through layers that only move them, and come out of a Session") {
  const Symbol x = Input({2}, {.dtype = DType::Int32});
  const Symbol words = StringLookup({.vocabulary = {"a", "b"}, .invert = true})(x);
  Session session(Model(x, Permute({2, 1})(RepeatVector(2)(Concatenate()({words, words})))));
  std::ranges::copy(std::array{2, 7}, session.input<std::int32_t>(0).begin());
  session.run();
  const Session copy = session;
  CHECK(std::ranges::equal(copy.output<std::string>(0).first(4), std::array{"b", "b", "[UNK]", "[UNK]"}));
  CHECK_REFUSES(ValueError, "string", Dense(1)(words));
}

TEST_CASE("a bad vocabulary or an unknown token is refused by name") {
  CHECK_REFUSES(ValueError, "'a' twice", StringLookup({.vocabulary = {"a", "b", "a"}}));
  CHECK_REFUSES(ValueError, "mask token", TextVectorization({.vocabulary = {"a", ""}}));
  CHECK_REFUSES(ValueError, "not in UTF-8", StringLookup({.vocabulary = {"caf\xE9"}}));
  CHECK_REFUSES(ValueError, "max_tokens is 2", StringLookup({.maxTokens = 2, .vocabulary = {"a", "b"}}));
  CHECK_REFUSES(ValueError, "a weight for each", StringLookup({.vocabulary = {"a"}, .outputMode = OutputMode::TfIdf}));
  CHECK_REFUSES(ValueError, "depends on its vocabulary", around(StringLookup({.outputMode = OutputMode::Count})));
  const Model strict = around(StringLookup({.numOovIndices = 0, .vocabulary = {"a"}, .name = "strict"}));
  CHECK_REFUSES(ValueError, "'strict' (StringLookup): 'z' is not in the vocabulary",
                strict.predict(strings({1, 1}, {"z"})));
}

TEST_CASE("Normalization adapts to a batch") {
  Normalization layer;
  layer.adapt(Tensor({2, 2}, {1, 10, 3, 30}));
  CHECK_CLOSE(layer.forward(Tensor({1, 2}, {4, 0})), Tensor({1, 2}, {2, -2}));
}

}  // namespace
}  // namespace lamina::test
