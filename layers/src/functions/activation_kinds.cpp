#include "functions/kinds.hpp"

namespace lamina::detail::kinds {
namespace {

OperationKind plain(std::string_view name, Tensor (*run)(const Tensor&)) { return unary(name, run, "nn"); }

template <class Option>
OperationKind withOption(std::string_view name, Tensor (*run)(const Tensor&, Option), std::string_view key,
                         Option usual) {
  return kind(name, "nn", {"x"}, {key}, [=](const Call& call) { return run(call.tensor(), call.get(key, usual)); });
}

/// The axis cannot be left out, since Keras would then take all of them together.
OperationKind alongAxis(std::string_view name, Tensor (*run)(const Tensor&, int)) {
  return kind(name, "nn", {"x"}, {"axis"},
              [run](const Call& call) { return run(call.tensor(), call.get<int>("axis")); });
}

}  // namespace

std::vector<OperationKind> activationKinds() {
  return {
      plain("Relu", ops::relu),
      plain("Relu6", ops::relu6),
      plain("Sigmoid", ops::sigmoid),
      plain("LogSigmoid", ops::logSigmoid),
      plain("Softplus", ops::softplus),
      plain("Softsign", ops::softsign),
      plain("Silu", ops::silu),
      plain("HardSilu", ops::hardSilu),
      plain("Selu", ops::selu),
      plain("HardSigmoid", [](const Tensor& x) { return ops::hardSigmoid(x); }),
      plain("HardTanh", ops::hardTanh),
      plain("TanhShrink", ops::tanhShrink),
      plain("SparsePlus", ops::sparsePlus),
      plain("SparseSigmoid", ops::sparseSigmoid),
      withOption("LeakyRelu", ops::leakyRelu, "negative_slope", 0.2F),
      withOption("Elu", ops::elu, "alpha", 1.0F),
      withOption("Celu", ops::celu, "alpha", 1.0F),
      withOption("Gelu", ops::gelu, "approximate", true),
      withOption("Squareplus", ops::squareplus, "b", 4.0F),
      withOption("SoftShrink", ops::softShrink, "threshold", 0.5F),
      withOption("HardShrink", ops::hardShrink, "threshold", 0.5F),
      alongAxis("Softmax", ops::softmax),
      alongAxis("LogSoftmax", ops::logSoftmax),
      alongAxis("Glu", ops::glu),
      alongAxis("Sparsemax", ops::sparsemax),
      kind("Threshold", "nn", {"x"}, {"threshold", "default_value"},
           [](const Call& call) {
             return ops::threshold(call.tensor(), call.get<float>("threshold"), call.get<float>("default_value"));
           }),
  };
}

}  // namespace lamina::detail::kinds
