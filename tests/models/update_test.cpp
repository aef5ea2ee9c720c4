// Training writes over the weights, and only the rows that a batch used.
#include "support/support.hpp"

namespace lamina::test {
namespace {

TEST_CASE("a step writes over a weight only if nothing else holds it") {
  Dense layer(1, {.useBias = false, .kernelInitializer = "ones"});
  Sequential model({1});
  model.add(layer).compile({.optimizer = SGD({.learningRate = 0.25}), .loss = "mse"});
  const Tensor one = Tensor::full({1, 1}, 1);
  const auto halve = [&] { model.trainOnBatch(one, Tensor::zeros({1, 1})); };
  const auto address = [&] { return layer.weights().at("kernel").values().data(); };
  halve();
  const float* const first = address();
  halve();
  CHECK(address() == first);

  const Tensor held = layer.weights().at("kernel");
  halve();
  Session snapshot(model);
  halve();
  CHECK(held.values()[0] == 0.25F);
  snapshot.setInput(0, one);
  snapshot.run();
  CHECK(snapshot.output(0)[0] == 0.125F);
  CHECK(model.predict(one).values()[0] == 0.0625F);

  const std::vector<float> mine{8};
  layer.setWeight("kernel", Tensor::wrap({1, 1}, mine));
  halve();
  CHECK(mine[0] == 8);
}

TEST_CASE("rows that a batch repeats add up their gradients, and the others stay") {
  Embedding table(9, 1);
  const Symbol first = Input({2}, {.dtype = DType::Int32});
  const Symbol second = Input({1}, {.dtype = DType::Int32});
  Model model({first, second}, Flatten()(Concatenate({.axis = 1})({table(first), table(second)})));
  const auto rowsAfter = [&](const Optimizer& optimizer) {
    table.setWeight("embeddings", ramp({9, 1}));
    model.compile({.optimizer = optimizer, .loss = "mae"});
    // The six lookups have a gradient of 1/6 each: four for row 7, and one each for rows 0 and 2.
    model.trainOnBatch({Tensor::of<std::int32_t>({2, 2}, {7, 2, 7, 7}), Tensor::of<std::int32_t>({2, 1}, {0, 7})},
                       Tensor::zeros({2, 3}));
    return table.weights().at("embeddings");
  };
  CHECK_CLOSE(rowsAfter(SGD({.learningRate = 6})), Tensor({9, 1}, {0, 2, 2, 4, 5, 6, 7, 4, 9}));
  CHECK_CLOSE(rowsAfter(Adagrad({.learningRate = 1, .initialAccumulatorValue = 0})),
              Tensor({9, 1}, {0, 2, 2, 4, 5, 6, 7, 7, 9}));
}

TEST_CASE("an SGD step does not look at the rest of an Embedding") {
  Embedding table(3, 1);
  Sequential model(Input({1}, {.dtype = DType::Int32}));
  model.add(table).add(Flatten()).compile({.optimizer = SGD({.learningRate = 1}), .loss = "mae"});
  table.setWeight("embeddings", Tensor({3, 1}, {NAN, 5, NAN}));  // which would stop a step that went through them
  model.trainOnBatch(Tensor::of<std::int32_t>({1, 1}, {1}), Tensor::zeros({1, 1}));
  CHECK_CLOSE(table.weights().at("embeddings"), Tensor({3, 1}, {NAN, 4, NAN}));
}

}  // namespace
}  // namespace lamina::test
