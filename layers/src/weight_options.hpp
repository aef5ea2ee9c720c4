// From a layer's options to those of one of its weights.
#pragma once

#include <lamina/layers/context.hpp>

namespace lamina::detail {

inline WeightOptions learned(const Initializer& initializer, const Regularizer& regularizer,
                             const Constraint& constraint) {
  return {.initializer = initializer, .regularizer = regularizer, .constraint = constraint};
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
