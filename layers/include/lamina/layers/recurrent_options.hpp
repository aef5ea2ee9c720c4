#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/activation_function.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct SimpleRNNCellOptions {
  ActivationFunction activation = "tanh";
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer recurrentInitializer = "orthogonal";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer recurrentRegularizer{};
  Regularizer biasRegularizer{};
  Constraint kernelConstraint{};
  Constraint recurrentConstraint{};
  Constraint biasConstraint{};
  float dropout = 0;
  float recurrentDropout = 0;
  std::optional<std::int64_t> seed{};
  bool trainable = true;
  std::string name{};
};

struct LSTMCellOptions {
  ActivationFunction activation = "tanh";
  ActivationFunction recurrentActivation = "sigmoid";
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer recurrentInitializer = "orthogonal";
  Initializer biasInitializer = "zeros";
  bool unitForgetBias = true;
  Regularizer kernelRegularizer{};
  Regularizer recurrentRegularizer{};
  Regularizer biasRegularizer{};
  Constraint kernelConstraint{};
  Constraint recurrentConstraint{};
  Constraint biasConstraint{};
  float dropout = 0;
  float recurrentDropout = 0;
  std::optional<std::int64_t> seed{};
  bool trainable = true;
  std::string name{};
};

struct GRUCellOptions {
  ActivationFunction activation = "tanh";
  ActivationFunction recurrentActivation = "sigmoid";
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer recurrentInitializer = "orthogonal";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer recurrentRegularizer{};
  Regularizer biasRegularizer{};
  Constraint kernelConstraint{};
  Constraint recurrentConstraint{};
  Constraint biasConstraint{};
  float dropout = 0;
  float recurrentDropout = 0;
  bool resetAfter = true;
  std::optional<std::int64_t> seed{};
  bool trainable = true;
  std::string name{};
};

struct RNNOptions {
  bool returnSequences = false;
  bool returnState = false;
  bool goBackwards = false;
  bool stateful = false;
  bool unroll = false;             ///< Only saved: lamina never unrolls
  bool zeroOutputForMask = false;  ///< Otherwise a masked step repeats the output before it
  bool trainable = true;
  std::string name{};
};

struct SimpleRNNOptions {
  ActivationFunction activation = "tanh";
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer recurrentInitializer = "orthogonal";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer recurrentRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint recurrentConstraint{};
  Constraint biasConstraint{};
  float dropout = 0;
  float recurrentDropout = 0;
  bool returnSequences = false;
  bool returnState = false;
  bool goBackwards = false;
  bool stateful = false;
  bool unroll = false;  ///< Only saved: lamina never unrolls
  std::optional<std::int64_t> seed{};
  bool trainable = true;
  std::string name{};
};

struct LSTMOptions {
  ActivationFunction activation = "tanh";
  ActivationFunction recurrentActivation = "sigmoid";
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer recurrentInitializer = "orthogonal";
  Initializer biasInitializer = "zeros";
  bool unitForgetBias = true;
  Regularizer kernelRegularizer{};
  Regularizer recurrentRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint recurrentConstraint{};
  Constraint biasConstraint{};
  float dropout = 0;
  float recurrentDropout = 0;
  std::optional<std::int64_t> seed{};
  bool returnSequences = false;
  bool returnState = false;
  bool goBackwards = false;
  bool stateful = false;
  bool unroll = false;  ///< Only saved: lamina never unrolls
  bool trainable = true;
  std::string name{};
};

struct GRUOptions {
  ActivationFunction activation = "tanh";
  ActivationFunction recurrentActivation = "sigmoid";
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer recurrentInitializer = "orthogonal";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer recurrentRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint recurrentConstraint{};
  Constraint biasConstraint{};
  float dropout = 0;
  float recurrentDropout = 0;
  std::optional<std::int64_t> seed{};
  bool returnSequences = false;
  bool returnState = false;
  bool goBackwards = false;
  bool stateful = false;
  bool unroll = false;  ///< Only saved: lamina never unrolls
  bool resetAfter = true;
  bool trainable = true;
  std::string name{};
};

struct ConvLSTMOptions {
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Sizes dilationRate = 1;
  ActivationFunction activation = "tanh";
  ActivationFunction recurrentActivation = "sigmoid";
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer recurrentInitializer = "orthogonal";
  Initializer biasInitializer = "zeros";
  bool unitForgetBias = true;
  Regularizer kernelRegularizer{};
  Regularizer recurrentRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint recurrentConstraint{};
  Constraint biasConstraint{};
  float dropout = 0;
  float recurrentDropout = 0;
  std::optional<std::int64_t> seed{};
  bool returnSequences = false;
  bool returnState = false;
  bool goBackwards = false;
  bool stateful = false;
  bool trainable = true;
  std::string name{};
};

}  // namespace lamina
LAMINA_END_PUBLIC
