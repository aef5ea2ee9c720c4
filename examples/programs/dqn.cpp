// Deep Q-learning: an agent learns to walk to the right end of a corridor of eight cells.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  Sequential q({8});
  q.add(Dense(32, {.activation = "relu"})).add(Dense(2));
  Model target = cloneModel(q);
  TrainStep learn({q}, Adam({.learningRate = 0.01}), [&](const Tensors& batch, Context& context) {
    const Tensors moves = ops::split(ops::transpose(batch[0], {1, 0}), 3);  // from where, how, and to where
    const Tensor future = ops::max(context.call(target, ops::oneHot(ops::squeeze(moves[2], 0), 8)), {1});
    const Tensor values = context.call(q, ops::oneHot(ops::squeeze(moves[0], 0), 8)) * ops::oneHot(moves[1], 2);
    return ops::mean(losses::Huber()(ops::where(ops::equal(moves[2], 7), 1, 0.9 * future), ops::sum(values, {-1})));
  });

  Tensors memory;
  for (int step = 0, cell = 0; step < 1000; ++step) {
    const Tensor best = ops::argmax(q.predict(ops::oneHot(Tensor::of<int>({1}, {cell}), 8)));
    const bool explores = ops::randomUniform({}).values()[0] < 1 - step / 1500.0;
    const int action = (explores ? ops::randomInteger({1}, 0, 2) : best).values<int>()[0];
    const int next = std::max(cell + 2 * action - 1, 0);
    memory.push_back(Tensor::of<int>({3}, {cell, action, next}));
    cell = next % 7;
    learn(ops::take(ops::stack(memory), ops::randomInteger({32}, 0, step + 1)));
    if (step % 20 == 0) target.setWeights(q.weights());
  }
  std::cout << "policy " << ops::argmax(q.predict(ops::oneHot(ops::arange(7), 8))) << '\n';
  saveModel(q, "dqn.keras");
}
