#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/activation_function.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct ConvOptions {
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Sizes dilationRate = 1;
  int groups = 1;
  ActivationFunction activation{};
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint biasConstraint{};
  bool trainable = true;
  std::string name{};
};

struct ConvTransposeOptions {
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  Sizes outputPadding{};  ///< Empty is Keras' None, which is not the same as 0
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Sizes dilationRate = 1;
  ActivationFunction activation{};
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint biasConstraint{};
  bool trainable = true;
  std::string name{};
};

struct DepthwiseConvOptions {
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  int depthMultiplier = 1;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Sizes dilationRate = 1;
  ActivationFunction activation{};
  bool useBias = true;
  Initializer depthwiseInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer depthwiseRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint depthwiseConstraint{};
  Constraint biasConstraint{};
  bool trainable = true;
  std::string name{};
};

struct SeparableConvOptions {
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Sizes dilationRate = 1;
  int depthMultiplier = 1;
  ActivationFunction activation{};
  bool useBias = true;
  Initializer depthwiseInitializer = "glorot_uniform";
  Initializer pointwiseInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer depthwiseRegularizer{};
  Regularizer pointwiseRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint depthwiseConstraint{};
  Constraint pointwiseConstraint{};
  Constraint biasConstraint{};
  bool trainable = true;
  std::string name{};
};

struct LocallyConnectedOptions {
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  ActivationFunction activation{};
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint biasConstraint{};
  bool trainable = true;
  std::string name{};
};

}  // namespace lamina
LAMINA_END_PUBLIC
