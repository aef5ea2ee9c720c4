// From a layer's options to those of one of its weights.
#pragma once

#include <lamina/layers/context.hpp>

namespace lamina::detail {

inline WeightOptions learned(const Initializer& initializer, const Regularizer& regularizer,
                             const Constraint& constraint) {
  return {.initializer = initializer, .regularizer = regularizer, .constraint = constraint};
}

/// An LSTM's bias: as `others` gives it, but with ones in the second of its four gates.
inline Initializer withUnitForgetGate(const Initializer& others) {
  return {"UnitForgetGate", {{"class_name", others.className()}, {"config", others.config()}}};
}

template <class Options>
WeightOptions kernelOptions(const Options& options) {
  return learned(options.kernelInitializer, options.kernelRegularizer, options.kernelConstraint);
}

template <class Options>
WeightOptions biasOptions(const Options& options) {
  return learned(options.biasInitializer, options.biasRegularizer, options.biasConstraint);
}

}  // namespace lamina::detail
