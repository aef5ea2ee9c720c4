// What it costs a model to be used in changing ways, beside the same work done in one way at a time.
#include <lamina/lamina.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>

using namespace lamina;

namespace {

using Job = std::function<void()>;

Tensor noise(const Shape& shape) { return initializers::RandomUniform({.minval = -1, .maxval = 1, .seed = 0})(shape); }

/// Lets the two take turns, and prints the best time of each.
void compare(std::string_view name, const Job& changing, const Job& steady) {
  const auto secondsOf = [](const Job& job) {
    const auto start = std::chrono::steady_clock::now();
    job();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  double changingBest = INFINITY;
  double steadyBest = INFINITY;
  for (int round = 0; round < 12; ++round) {
    changingBest = std::min(changingBest, secondsOf(changing));
    steadyBest = std::min(steadyBest, secondsOf(steady));
  }
  fmt::print("| {} | {:.2f} | {:.2f} | {:.2f} |\n", name, changingBest * 1e3, steadyBest * 1e3,
             changingBest / steadyBest);
}

void manyLengths() {
  const Symbol words = Input({None, 256});
  const Symbol x = LayerNormalization()(Add()({words, MultiHeadAttention(4, 64)({words, words})}));
  const Model model(words, LayerNormalization()(Add()({x, Dense(256)(Dense(1024, {.activation = "relu"})(x))})));
  Tensors requests;
  std::vector<Session> sessions;
  for (int length = 20; length < 120; length += 2) {
    requests.push_back(noise({1, length, 256}));
    sessions.emplace_back(model, SessionOptions{.inputShapes = {requests.back().shape()}, .threads = 1});
    sessions.back().setInput(0, requests.back());
  }
  constexpr int repeats = 4;
  const Job served = [&] {
    for (int round = 0; round < repeats; ++round) {
      for (const Tensor& request : requests) model.predict(request, {.threads = 1});
    }
  };
  compare("`predict` at 50 lengths in turn, and a Session for each", served, [&] {
    for (Session& session : sessions) {
      for (int round = 0; round < repeats; ++round) session.run();
    }
  });
}

Model perceptron(int inputs, int outputs) {
  Sequential model({inputs});
  return model.add(Dense(256, {.activation = "relu"})).add(Dense(512, {.activation = "relu"})).add(Dense(outputs));
}

/// A generator and a critic, with the three things that their training does in turns.
std::vector<Job> adversarialSteps() {
  const Model generator = perceptron(100, 784);
  Model critic = perceptron(784, 1);
  const Symbol seed = Input({100});
  Model both(seed, critic(generator(seed)));
  critic.compile({.optimizer = "adam", .loss = "mse"});
  both.compile({.optimizer = "adam", .loss = "mse"});
  const Tensor seeds = noise({64, 100});
  const Tensor images = noise({64, 784});
  const Tensor verdicts = noise({64, 1});
  return {[=] { generator.predict(seeds, {.batchSize = 64, .threads = 1}); },
          [=]() mutable {
            critic.setTrainable(true);
            critic.trainOnBatch(images, verdicts, {.threads = 1});
          },
          [=]() mutable {
            critic.setTrainable(false);
            both.trainOnBatch(seeds, verdicts, {.threads = 1});
          }};
}

void alternatingSteps() {
  constexpr int rounds = 20;
  const std::vector<Job> together = adversarialSteps();
  // Each from a pair of its own, so that no step disturbs another's weights.
  const std::vector<Job> apart{adversarialSteps()[0], adversarialSteps()[1], adversarialSteps()[2]};
  const Job alternating = [&] {
    for (int round = 0; round < rounds; ++round) {
      for (const Job& step : together) step();
    }
  };
  compare("A GAN's three steps in turn, and each on its own", alternating, [&] {
    for (const Job& step : apart) {
      for (int round = 0; round < rounds; ++round) step();
    }
  });
}

Job embeddingSteps(int rows) {
  Sequential model(Input({100}, {.dtype = DType::Int32}));
  model.add(Embedding(rows, 64)).add(GlobalAveragePooling1D()).compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor ids = ops::cast(ops::abs(noise({32, 100})) * (rows - 1), DType::Int32);
  return [=]() mutable {
    for (int step = 0; step < 20; ++step) model.trainOnBatch(ids, Tensor::zeros({32, 64}), {.threads = 1});
  };
}

}  // namespace

int main() {
  fmt::print("| On one thread | ms | Against, ms | Ratio |\n|---|--:|--:|--:|\n");
  manyLengths();
  alternatingSteps();
  compare("SGD on an Embedding of 1,000,000 rows, and of 10,000", embeddingSteps(1'000'000), embeddingSteps(10'000));
}
