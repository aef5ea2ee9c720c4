// Classifies reviews with a transformer block, from raw text.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  auto [training, validation] = textDatasetFromDirectory("reviews", {.seed = 1}).split(0.2);
  TextVectorization tokens({.maxTokens = 1000, .outputSequenceLength = 12});
  tokens.adapt(training.all().inputs[0]);

  const Symbol text = Input({1}, {.dtype = DType::String});
  const Symbol ids = tokens(text);
  const Symbol positions = Lambda([](const Tensor& x) { return ops::cumsum(x * 0 + 1, 1) - 1; })(ids);
  Symbol x = Embedding(1000, 16)(ids) + Embedding(12, 16)(positions);
  x = LayerNormalization()(x + Dropout(0.1F)(MultiHeadAttention(2, 8)({x, x})));
  x = LayerNormalization()(x + Dense(16)(Dense(32, {.activation = "relu"})(x)));
  Model model(text, Dense(2, {.activation = "softmax"})(GlobalAveragePooling1D()(x)));

  model.compile({Adam({.learningRate = 0.01}), "sparse_categorical_crossentropy", {}, {"accuracy"}});
  model.fit(training, {.epochs = 15, .validationDataset = &validation});
  std::cout << "accuracy " << model.evaluate(validation).at("accuracy") << '\n';
  saveModel(model, "text_transformer.keras");
}
