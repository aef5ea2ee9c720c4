// A training step of your own, for what `fit` cannot express.
#pragma once

#include <lamina/models/model.hpp>

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>

namespace lamina::detail {
struct TrainStepAccess;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct TrainStepOptions {
  /// Decides the dropout and the noise. By default it is drawn from the generator of `setRandomSeed`.
  std::optional<std::int64_t> seed{};
  int threads = 0;  ///< 0 means one for each core
  DeviceType device = DeviceType::Cpu;
};

/// Minimises a function of a batch, by changing the trainable weights of some layers. It is compiled as `fit`'s step
/// is, once for each shape, and owns the optimizer's state. Its copies are the same step, for one thread at a time.
class TrainStep {
 public:
  /// Gives a scalar loss, and after it any other values for the caller. It is traced, so all that changes from step to
  /// step must come in the batch. It may call any layer: those that are listed run in training mode and add their
  /// penalties to the loss, and others with weights run as in inference.
  using Function = std::function<TensorList(const Tensors& batch, Context& context)>;

  TrainStep(std::initializer_list<AnyLayer> layers, const Optimizer& optimizer, Function function,
            const TrainStepOptions& options = {});
  TrainStep(const Layers& layers, const Optimizer& optimizer, Function function, const TrainStepOptions& options = {});

  /// Takes a step, and gives the loss from before it. One that is not finite throws ValueError, and has no effect.
  Tensor operator()(const TensorList& batch);
  /// The same, but gives all the function's values.
  Tensors invoke(const TensorList& batch);

  /// How many steps it has taken.
  std::int64_t iterations() const;

  /// That of the next step.
  double learningRate() const;
  void setLearningRate(const LearningRate& rate);

  /// Gives the weights their moving averages, as `fit` does at its end, if the optimizer has an `ema`.
  void finalizeWeights();

 private:
  struct State;
  friend struct detail::TrainStepAccess;

  std::shared_ptr<State> state_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
