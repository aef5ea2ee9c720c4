// The ops of `keras.ops` that lamina runs, with Keras' parameters and defaults.
#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "layers/tensor_config.hpp"
#include "normalization/statistics.hpp"
#include "operations/indexing.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace lamina::detail {
namespace {

using Call = OperationCall;
using Names = std::vector<std::string_view>;
using Reducer = Tensor (*)(const Tensor&, const std::vector<int>&, bool);

/// With one output.
OperationKind kind(std::string_view name, std::string_view module, Names operands, Names options,
                   const std::function<Tensor(const Call&)>& run) {
  return {name, module, std::move(operands), std::move(options),
          [run](const Call& call) { return Tensors{run(call)}; }};
}

OperationKind ofX(std::string_view name, Names options, Tensor (*run)(const Tensor&, const Call&),
                  std::string_view module = "numpy") {
  return kind(name, module, {"x"}, std::move(options), [run](const Call& call) { return run(call.tensor(), call); });
}

OperationKind unary(std::string_view name, Tensor (*run)(const Tensor&), std::string_view module = "numpy") {
  return kind(name, module, {"x"}, {}, [run](const Call& call) { return run(call.tensor()); });
}

template <class Argument>
OperationKind binary(std::string_view name, Tensor (*run)(const Argument&, const Argument&)) {
  return kind(name, "numpy", {"x1", "x2"}, {},
              [run](const Call& call) { return run(call.tensor("x1"), call.tensor("x2")); });
}

OperationKind reduction(std::string_view name, Reducer run, std::string_view module = "numpy") {
  return kind(name, module, {"x"}, {"axis", "keepdims"}, [run](const Call& call) {
    if (call.value("axis") == ConfigValue::List()) throw ValueError("axis cannot be empty");
    return run(call.tensor(), call.integers("axis"), call.get("keepdims", false));
  });
}

/// For an op that flattens its input when it has no axis.
Tensor flatIfNoAxis(const Tensor& x, const Call& call) {
  return call.value("axis").isNull() ? ops::reshape(x, {-1}) : x;
}

OperationKind position(std::string_view name, Tensor (*run)(const Tensor&, int, bool)) {
  return kind(name, "numpy", {"x"}, {"axis", "keepdims"}, [run](const Call& call) {
    const bool keepDims = call.get("keepdims", false);
    Tensor found = run(flatIfNoAxis(call.tensor(), call), call.get("axis", 0), keepDims);
    while (keepDims && found.rank() < call.tensor().rank()) found = ops::expandDims(found, 0);
    return found;
  });
}

Tensor variance(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return ops::mean(ops::square(x - ops::mean(x, axes, true)), axes, keepDims);
}

Tensor logSumExp(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  constexpr float largest = std::numeric_limits<float>::max();
  const Tensor shift = ops::clip(ops::max(x, axes, true), -largest, largest);  // infinity less infinity would be NaN
  const Tensor total = ops::log(ops::sum(ops::exp(x - shift), axes, keepDims));
  return total + ops::reshape(shift, total.shape());
}

Tensor castTo(const Tensor& x, const Call& call) {
  const auto name = call.get<std::string>("dtype", std::string(toString(x.dtype())));
  const DType dtype = nearestDType(name);
  if (dtype != DType::Float32 && name != toString(dtype)) {
    fail<ValueError>("lamina cannot cast to {}, which would wrap around", quote(name));
  }
  return ops::cast(x, dtype);
}

std::vector<int> allAxes(const Tensor& x) {
  std::vector<int> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Sorted, and counted from 0 in a tensor of this rank.
std::vector<int> resolved(std::vector<int> axes, int rank) {
  for (int& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  return axes;
}

std::vector<OperationKind> elementwiseKinds() {
  return {
      binary("Add", ops::add),
      binary("Subtract", ops::subtract),
      binary("Multiply", ops::multiply),
      binary("Divide", ops::divide),
      binary("TrueDivide", ops::divide),
      binary("FloorDivide", ops::floorDivide),
      binary("Mod", ops::mod),
      binary("Power", ops::power),
      binary("Maximum", ops::maximum),
      binary("Minimum", ops::minimum),
      binary("Equal", ops::equal),
      binary("NotEqual", ops::notEqual),
      binary("Less", ops::less),
      binary("LessEqual", ops::lessEqual),
      binary("Greater", ops::greater),
      binary("GreaterEqual", ops::greaterEqual),
      binary("LogicalAnd", ops::logicalAnd),
      binary("LogicalOr", ops::logicalOr),
      unary("LogicalNot", ops::logicalNot),
      unary("Negative", ops::negative),
      unary("Absolute", ops::abs),

      unary("Square", ops::square),
      unary("Sqrt", ops::sqrt),
      unary("Rsqrt", ops::rsqrt, "math"),
      unary("Reciprocal", [](const Tensor& x) { return 1 / x; }),
      unary("Exp", ops::exp),
      unary("Expm1", ops::expm1),
      unary("Log", ops::log),
      unary("Log1p", ops::log1p),
      unary("Tanh", ops::tanh),
      unary("Sin", ops::sin),
      unary("Cos", ops::cos),
      unary("Erf", ops::erf, "math"),
      unary("Floor", ops::floor),
      unary("Ceil", ops::ceil),
      unary("Sign", ops::sign),
      ofX("Round", {"decimals"},
          [](const Tensor& x, const Call& call) {
            if (call.get("decimals", 0) != 0) throw ValueError("lamina rounds only to whole numbers");
            return ops::round(x);
          }),
      ofX("Clip", {"x_min", "x_max"},
          [](const Tensor& x, const Call& call) {
            return ops::minimum(ops::maximum(x, call.tensor("x_min")), call.tensor("x_max"));
          }),
      kind("Where", "numpy", {"condition", "x1", "x2"}, {},
           [](const Call& call) { return ops::where(call.tensor("condition"), call.tensor("x1"), call.tensor("x2")); }),
      ofX("Cast", {"dtype"}, castTo, "core"),
      ofX("ConvertToTensor", {"dtype"}, castTo, "core"),
      ofX("ZerosLike", {"dtype"},
          [](const Tensor& x, const Call& call) {
            return castTo(ops::cast(Tensor::full(x.shape(), 0), x.dtype()), call);
          }),
      ofX("OnesLike", {"dtype"},
          [](const Tensor& x, const Call& call) {
            return castTo(ops::cast(Tensor::full(x.shape(), 1), x.dtype()), call);
          }),
  };
}

std::vector<OperationKind> activationKinds() {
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
      ofX(
          "LeakyRelu", {"negative_slope"},
          [](const Tensor& x, const Call& call) { return ops::leakyRelu(x, call.get("negative_slope", 0.2F)); }, "nn"),
      ofX(
          "Elu", {"alpha"}, [](const Tensor& x, const Call& call) { return ops::elu(x, call.get("alpha", 1.0F)); },
          "nn"),
      ofX(
          "Gelu", {"approximate"},
          [](const Tensor& x, const Call& call) { return ops::gelu(x, call.get("approximate", true)); }, "nn"),
      ofX(
          "Softmax", {"axis"}, [](const Tensor& x, const Call& call) { return ops::softmax(x, call.get<int>("axis")); },
          "nn"),
      ofX(
          "LogSoftmax", {"axis"},
          [](const Tensor& x, const Call& call) { return ops::logSoftmax(x, call.get<int>("axis")); }, "nn"),
  };
}

std::vector<OperationKind> reducingKinds() {
  return {
      reduction("Sum", ops::sum),
      reduction("Mean", ops::mean),
      reduction("Max", ops::max),
      reduction("Amax", ops::max),
      reduction("Min", ops::min),
      reduction("Amin", ops::min),
      reduction("Any", ops::any),
      reduction("All", ops::all),
      reduction("Var", variance),
      reduction("Std", [](const Tensor& x, const std::vector<int>& axes,
                          bool keepDims) { return ops::sqrt(variance(x, axes, keepDims)); }),
      reduction("Logsumexp", logSumExp, "math"),
      position("Argmax", ops::argmax),
      position("Argmin", ops::argmin),
      ofX("Cumsum", {"axis"},
          [](const Tensor& x, const Call& call) { return ops::cumsum(flatIfNoAxis(x, call), call.get("axis", 0)); }),
      ofX("Sort", {"axis"},
          [](const Tensor& x, const Call& call) { return ops::sort(flatIfNoAxis(x, call), call.get("axis", 0)); }),
      ofX(
          "Normalize", {"axis", "order", "epsilon"},
          [](const Tensor& x, const Call& call) {
            if (call.get("order", 2) != 2) throw ValueError("lamina normalizes only with order 2");
            return unitLength(x, call.integers("axis"), call.get("epsilon", 1e-7F));
          },
          "nn"),
      binary("Matmul", ops::matmul),
      kind("Einsum", "numpy", {"operands"}, {"subscripts"},
           [](const Call& call) { return ops::einsum(call.get<std::string>("subscripts"), call.tensors("operands")); }),
  };
}

std::vector<OperationKind> layoutKinds() {
  return {
      ofX("Reshape", {"newshape"},
          [](const Tensor& x, const Call& call) { return ops::reshape(x, call.get<Shape>("newshape")); }),
      ofX("BroadcastTo", {"shape"},
          [](const Tensor& x, const Call& call) { return ops::broadcastTo(x, call.get<Shape>("shape")); }),
      ofX("Transpose", {"axes"},
          [](const Tensor& x, const Call& call) {
            const std::vector<int> axes = allAxes(x);
            return ops::transpose(x, call.get("axes", std::vector(axes.rbegin(), axes.rend())));
          }),
      ofX("Swapaxes", {"axis1", "axis2"},
          [](const Tensor& x, const Call& call) {
            std::vector<int> axes = allAxes(x);
            std::swap(axes[x.shape().resolveAxis(call.get<int>("axis1"))],
                      axes[x.shape().resolveAxis(call.get<int>("axis2"))]);
            return ops::transpose(x, axes);
          }),
      ofX("ExpandDims", {"axis"},
          [](const Tensor& x, const Call& call) {
            const std::vector<int> axes = call.integers("axis");
            Tensor y = x;
            for (const int axis : resolved(axes, x.rank() + static_cast<int>(axes.size()))) {
              y = ops::expandDims(y, axis);
            }
            return y;
          }),
      ofX("Squeeze", {"axis"},
          [](const Tensor& x, const Call& call) {
            if (call.integers("axis").empty()) {
              throw ValueError("it needs an axis: without one, its rank would depend on the batch size");
            }
            Tensor y = x;
            for (const int axis : resolved(call.integers("axis"), x.rank())) {
              y = ops::squeeze(y, axis - x.rank() + y.rank());
            }
            return y;
          }),
      ofX("Flip", {"axis"},
          [](const Tensor& x, const Call& call) {
            Tensor y = x;
            for (const int axis : call.value("axis").isNull() ? allAxes(x) : call.integers("axis")) {
              y = ops::flip(y, axis);
            }
            return y;
          }),
      ofX("Repeat", {"repeats", "axis"},
          [](const Tensor& x, const Call& call) {
            return ops::repeat(flatIfNoAxis(x, call), call.get<int>("repeats"), call.get("axis", 0));
          }),
      kind("Tile", "numpy", {"x"}, {"repeats"}, tile),
      kind("Pad", "numpy", {"x", "constant_values"}, {"pad_width", "mode"}, padByWidths),
      kind("GetItem", "numpy", {"x", "key"}, {}, getItem),
      kind("Take", "numpy", {"x", "indices"}, {"axis"},
           [](const Call& call) {
             return ops::take(flatIfNoAxis(call.tensor(), call), call.tensor("indices"), call.get("axis", 0));
           }),
      ofX(
          "OneHot", {"num_classes", "axis", "dtype"},
          [](const Tensor& x, const Call& call) {
            return castTo(ops::moveAxis(ops::oneHot(x, call.get<int>("num_classes")), -1, call.get("axis", -1)), call);
          },
          "nn"),
      kind("Concatenate", "numpy", {"xs"}, {"axis"},
           [](const Call& call) { return ops::concatenate(call.tensors("xs"), call.get<int>("axis")); }),
      kind("Stack", "numpy", {"x"}, {"axis"},
           [](const Call& call) { return ops::stack(call.tensors("x"), call.get("axis", 0)); }),
      {"Split", "numpy", {"x"}, {"indices_or_sections", "axis"}, splitAt},
  };
}

}  // namespace

std::span<const OperationKind> operationKinds() {
  static const std::vector<OperationKind> kinds = [] {
    std::vector<OperationKind> all;
    for (const auto family : {elementwiseKinds, activationKinds, reducingKinds, layoutKinds}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    return all;
  }();
  return kinds;
}

}  // namespace lamina::detail
