// A reader sees a model from before a change or from after it, and never a mix.
#include "support/support.hpp"

#include <atomic>
#include <future>

namespace lamina::test {
namespace {

constexpr int depth = 6;
const FitOptions quietly{.verbose = false};

/// Adds `depth` times the `bias` to its input.
Model adder(float bias) {
  Sequential model({1});
  for (int index = 0; index < depth; ++index) {
    Dense layer(1, {.kernelInitializer = "ones"});
    model.add(layer);
    layer.setWeight("bias", Tensor::full({1}, bias));
  }
  return model;
}

/// Repeats `change` in another thread for as long as `check` is repeated in this one.
void whileChanging(const std::function<void(int round)>& change, int checks, const std::function<void()>& check) {
  std::atomic<bool> isDone = false;
  std::future<void> changer = std::async(std::launch::async, [&] {
    for (int round = 0; !isDone; ++round) change(round);
  });
  const std::shared_ptr<void> stopper(nullptr, [&](void*) { isDone = true; });
  for (int count = 0; count < checks; ++count) check();
  isDone = true;
  changer.get();
}

/// Passes its input on. The first time that it is traced after `interrupt`, another thread does that work meanwhile.
class Interruption : public LayerOf<Interruption> {
 public:
  void interrupt(std::function<void()> work) { *work_ = std::move(work); }

  std::string className() const override { return "Interruption"; }
  using Layer::forward;
  Tensors forward(const Tensors& x, Context& /*context*/) const override {
    if (*work_) std::async(std::launch::async, std::exchange(*work_, nullptr)).get();
    return x;
  }

 private:
  std::shared_ptr<std::function<void()>> work_ = std::make_shared<std::function<void()>>();
};

/// Two biases of 1 with an Interruption between them, during which a load makes both 10.
struct InterruptedByLoad {
  InterruptedByLoad() {
    model.add(first).add(between).add(second);
    setBiases(10);
    saveWeights(model, scratch / "ten.weights.h5");
    setBiases(1);
    between.interrupt([this] { loadWeights(model, scratch / "ten.weights.h5"); });
  }

  void setBiases(float bias) {
    for (Dense* layer : {&first, &second}) layer->setWeight("bias", Tensor::full({1}, bias));
  }

  Scratch scratch;
  Dense first{1, {.kernelInitializer = "ones"}};
  Interruption between;
  Dense second{1, {.kernelInitializer = "ones"}};
  Sequential model{Shape{1}};
  Tensor zeros = Tensor::zeros({5, 1});
};

TEST_CASE_FIXTURE(InterruptedByLoad, "all the batches of a prediction use the weights that it began with") {
  CHECK_CLOSE(model.predict(zeros, {.batchSize = 2}), Tensor::full({5, 1}, 2));
  CHECK_CLOSE(model.predict(zeros, {.batchSize = 2}), Tensor::full({5, 1}, 20));
}

TEST_CASE_FIXTURE(InterruptedByLoad, "so does a prediction of one batch") {
  CHECK_CLOSE(model.predict(zeros), Tensor::full({5, 1}, 2));
  CHECK_CLOSE(model.predict(zeros), Tensor::full({5, 1}, 20));
}

TEST_CASE_FIXTURE(InterruptedByLoad, "so does an eager call") {
  CHECK_CLOSE(model.forward(zeros), Tensor::full({5, 1}, 2));
}

TEST_CASE_FIXTURE(InterruptedByLoad, "so does a new Session") {
  Session session(model);
  session.run();
  CHECK(session.output(0)[0] == 2);
}

TEST_CASE_FIXTURE(InterruptedByLoad, "so does an evaluation") {
  model.compile({.loss = "mae"});
  CHECK(model.evaluate(zeros, zeros, {.batchSize = 2}).at("loss") == 2);
  CHECK(model.evaluate(zeros, zeros, {.batchSize = 2}).at("loss") == 20);
}

TEST_CASE_FIXTURE(InterruptedByLoad, "a training step that a load overtakes starts again from the new weights") {
  model.compile({.optimizer = SGD({.learningRate = 0.5}), .loss = "mae"});
  CHECK(model.trainOnBatch(zeros, zeros).at("loss") == 20);
  CHECK_CLOSE(first.weights().at("bias"), Tensor::full({1}, 9.5));
  CHECK_CLOSE(second.weights().at("bias"), Tensor::full({1}, 9.5));
}

TEST_CASE_FIXTURE(InterruptedByLoad, "two threads cannot train one model, but one may evaluate it meanwhile") {
  model.compile({.optimizer = SGD({.learningRate = 0.5}), .loss = "mae"});
  std::string refusals;
  double loss = 0;
  between.interrupt([&] {
    refusals = messageOf<ValueError>([&] { model.fit(zeros, zeros, quietly); }) +
               messageOf<ValueError>([&] { model.trainOnBatch(zeros, zeros); });
    loss = model.evaluate(zeros, zeros).at("loss");
  });
  model.fit(zeros, zeros, quietly);
  const std::string refusal = "another thread is training the model '" + model.name() + "'";
  CHECK(refusals == refusal + refusal);
  CHECK(loss == 2);
  CHECK_CLOSE(first.weights().at("bias"), Tensor::full({1}, 0.5));
}

TEST_CASE_FIXTURE(InterruptedByLoad, "compiling for a new shape does not hold up a prediction of a known one") {
  between.interrupt(nullptr);
  model.predict(zeros);
  Tensor meanwhile;
  between.interrupt([&] { meanwhile = model.predict(zeros); });
  model.predict(Tensor::zeros({3, 1}));
  CHECK_CLOSE(meanwhile, Tensor::full({5, 1}, 2));
}

TEST_CASE("reading a model while another thread loads its weights") {
  const Scratch scratch;
  const auto file = [&](int round) { return scratch / (std::to_string(round % 2) + ".weights.h5"); };
  saveWeights(adder(1), file(0));
  saveWeights(adder(10), file(1));
  Model model = adder(1);
  const Tensor zero = Tensor::zeros({1, 1});
  whileChanging([&](int round) { loadWeights(model, file(round)); }, 30,
                [&] {
                  saveModel(model, scratch / "copy.h5");
                  float biases = -depth;
                  for (const auto& [name, value] : model.weights()) biases += value.values()[0];
                  for (const float sum : {biases, model.predict(zero).toVector()[0],
                                          loadModel(scratch / "copy.h5").predict(zero).toVector()[0]}) {
                    CHECK((sum == depth || sum == 10 * depth));
                  }
                });
}

TEST_CASE("a file that is saved during training has the weights and the optimizer of one step") {
  // Each step adds its own number to the bias, which after n of them is n (n + 1) / 2.
  constexpr int lastStep = 1 << 12;
  Sequential model({1});
  model.add(Dense(1));
  model.compile(
      {.optimizer = SGD({.learningRate = schedules::PolynomialDecay(1, lastStep, {.endLearningRate = lastStep + 1})}),
       .loss = "mae"});
  const Scratch scratch;
  whileChanging(
      [&](int round) {
        if (round < lastStep) model.trainOnBatch(Tensor::zeros({1, 1}), Tensor::full({1, 1}, 1e9));
      },
      30,
      [&] {
        saveModel(model, scratch / "step.keras");
        const Model saved = loadModel(scratch / "step.keras");
        const double steps = std::round(saved.learningRate()) - 1;
        CHECK(saved.layers().back()->weights().at("bias").toVector()[0] == steps * (steps + 1) / 2);
      });
}

TEST_CASE("evaluations at once each keep their own sums and recurrent state") {
  Sequential model({1, 1});
  model.add(SimpleRNN(
      1, {.activation = "linear", .kernelInitializer = "ones", .recurrentInitializer = "ones", .stateful = true}));
  model.compile({.loss = "mae"});
  const auto lossFor = [&](float step) {
    return model.evaluate(Tensor::full({7, 1, 1}, step), Tensor::zeros({7}), {.batchSize = 1}).at("loss");
  };
  std::atomic<int> wrong = 0;
  whileChanging([&](int) { wrong += lossFor(3) != 12 ? 1 : 0; }, 50, [&] { CHECK(lossFor(1) == 4); });
  CHECK(wrong == 0);
}

TEST_CASE("two models with a layer in common lose none of each other's steps") {
  constexpr int steps = 200;
  const Dense shared(1);
  const auto train = [&] {
    Sequential model({1});
    model.add(shared);
    model.compile({.optimizer = SGD({.learningRate = 1}), .loss = "mae"});
    model.fit(Tensor::zeros({steps, 1}), Tensor::full({steps, 1}, 1e6), {.batchSize = 1, .verbose = false});
  };
  std::future<void> other = std::async(std::launch::async, train);
  train();
  other.get();
  CHECK(shared.weights().at("bias").toVector()[0] == 2 * steps);
}

}  // namespace
}  // namespace lamina::test
