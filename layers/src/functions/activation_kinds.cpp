#include "functions/kinds.hpp"

namespace lamina::detail::kinds {

Kinds activationKinds() {
  return {
      unary("Relu", ops::relu, "nn"),
      unary("Relu6", ops::relu6, "nn"),
      unary("Sigmoid", ops::sigmoid, "nn"),
      unary("LogSigmoid", ops::logSigmoid, "nn"),
      unary("Softplus", ops::softplus, "nn"),
      unary("Softsign", ops::softsign, "nn"),
      unary("Silu", ops::silu, "nn"),
      unary("HardSilu", ops::hardSilu, "nn"),
      unary("Selu", ops::selu, "nn"),
      unary(
          "HardSigmoid", [](const Tensor& x) { return ops::hardSigmoid(x); }, "nn"),
      unary("HardTanh", ops::hardTanh, "nn"),
      unary("TanhShrink", ops::tanhShrink, "nn"),
      unary("SparsePlus", ops::sparsePlus, "nn"),
      unary("SparseSigmoid", ops::sparseSigmoid, "nn"),
      ofX("LeakyRelu", {{"negative_slope", 0.2}}, ops::leakyRelu, "nn"),
      ofX("Elu", {{"alpha", 1.0}}, ops::elu, "nn"),
      ofX("Celu", {{"alpha", 1.0}}, ops::celu, "nn"),
      ofX("Gelu", {{"approximate", true}}, ops::gelu, "nn"),
      ofX("Squareplus", {{"b", 4}}, ops::squareplus, "nn"),
      ofX("SoftShrink", {{"threshold", 0.5}}, ops::softShrink, "nn"),
      ofX("HardShrink", {{"threshold", 0.5}}, ops::hardShrink, "nn"),
      ofX("Threshold", {"threshold", "default_value"}, ops::threshold, "nn"),
      // Their axis cannot be None, for which Keras takes all of them together.
      ofX("Softmax", {"axis"}, ops::softmax, "nn"),
      ofX("LogSoftmax", {"axis"}, ops::logSoftmax, "nn"),
      ofX("Glu", {"axis"}, ops::glu, "nn"),
      ofX("Sparsemax", {"axis"}, ops::sparsemax, "nn"),
  };
}

}  // namespace lamina::detail::kinds
