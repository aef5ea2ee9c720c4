// Ops along axes, and products.
#include "engine/statistics.hpp"
#include "functions/kinds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace lamina::detail::kinds {
namespace {

using Reducer = Tensor (*)(const Tensor&, const std::vector<int>&, bool);

OperationKind reduction(std::string_view name, Reducer run, std::string_view module = "numpy") {
  return kind(name, module, {"x"}, {"axis", "keepdims"}, [run](const Call& call) {
    if (call.value("axis") == ConfigValue::List()) throw ValueError("axis cannot be empty");
    return run(call.tensor(), call.integers("axis"), call.get("keepdims", false));
  });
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

Tensor norm(const Tensor& x, const Call& call) {
  const std::vector<int> axes = call.integers("axis");
  const ConfigValue order = call.value("ord");
  const bool keepDims = call.get("keepdims", false);
  const bool isOfVectors = axes.size() == 1 || (axes.empty() && x.rank() == 1);
  if (order.isNull() || order == "fro" || (isOfVectors && order == 2))
    return ops::sqrt(ops::sum(ops::square(x), axes, keepDims));
  if (!isOfVectors) throw ValueError("lamina has only the Frobenius norm of a matrix");
  const auto power = order.as<float>();
  if (std::isinf(power)) return (power > 0 ? ops::max : ops::min)(ops::abs(x), axes, keepDims);
  if (power == 0) return ops::sum(ops::notEqual(x, 0) * 1.0F, axes, keepDims);
  return ops::power(ops::sum(ops::power(ops::abs(x), power), axes, keepDims), 1 / power);
}

Tensor contract(const Tensor& left, const Tensor& right, const std::vector<int>& leftAxes,
                const std::vector<int>& rightAxes) {
  if (leftAxes.size() != rightAxes.size()) throw ValueError("axes must name as many of each operand");
  const std::string first = std::string("abcdefgh").substr(0, left.rank());
  std::string second = std::string("ijklmnop").substr(0, right.rank());
  for (std::size_t pair = 0; pair < leftAxes.size(); ++pair) {
    second[right.shape().resolveAxis(rightAxes[pair])] = first[left.shape().resolveAxis(leftAxes[pair])];
  }
  const std::string both = first + second;
  std::string output = both;
  std::erase_if(output, [&](char letter) { return std::ranges::count(both, letter) > 1; });
  return ops::einsum(fmt::format("{},{}->{}", first, second, output), {left, right});
}

Tensor tensordot(const Call& call) {
  const ConfigValue axes = call.get<ConfigValue>("axes", 2);
  std::array<std::vector<int>, 2> summed;
  for (std::size_t side = 0; side < summed.size(); ++side) {
    if (axes.isNumber()) {
      summed.at(side).resize(std::clamp(axes.as<int>(), 0, Shape::maxRank + 1));
      std::iota(summed.at(side).begin(), summed.at(side).end(), side == 0 ? -axes.as<int>() : 0);
    } else if (axes.list().size() == 2) {
      const ConfigValue& own = axes.list()[side];
      summed.at(side) = own.isList() ? own.as<std::vector<int>>() : std::vector{own.as<int>()};
    } else {
      throw ValueError("axes must be a number or a pair");
    }
  }
  return contract(call.tensor("x1"), call.tensor("x2"), summed[0], summed[1]);
}

Tensor median(const Tensor& x, const Call& call) {
  const Tensor sorted = ops::sort(x, call.get<int>("axis"));
  const std::int64_t size = x.shape()[call.get<int>("axis")].valueOr(1);
  const Tensor middle = Tensor::of<std::int64_t>({2}, {(size - 1) / 2, size / 2});
  return ops::mean(ops::take(sorted, middle, call.get<int>("axis")), call.integers("axis"),
                   call.get("keepdims", false));
}

Tensor differences(const Call& call) {
  Tensor x = call.tensor("a");
  const int axis = call.get("axis", -1);
  for (int order = 0; order < std::min<std::int64_t>(call.get("n", 1), call.tensor("a").shape()[axis].valueOr(1));
       ++order) {
    x = ops::sliceAxis(x, axis, {.start = 1}) - ops::sliceAxis(x, axis, {.stop = -1});
  }
  return x;
}

}  // namespace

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

      reduction("Prod", ops::prod),
      reduction("CountNonzero", [](const Tensor& x, const std::vector<int>& axes,
                                   bool keepDims) { return ops::sum(ops::notEqual(x, 0), axes, keepDims); }),
      kind("Average", "numpy", {"x", "weights"}, {"axis"},
           [](const Call& call) {
             if (!call.value("weights").isNull()) throw ValueError("lamina does not support its argument 'weights'");
             return ops::mean(call.tensor(), call.integers("axis"));
           }),
      ofX("Median", {"axis", "keepdims"}, median),
      ofX("Norm", {"ord", "axis", "keepdims"}, norm, "linalg"),
      kind("Diff", "numpy", {"a"}, {"n", "axis"}, differences),
      kind("Tensordot", "numpy", {"x1", "x2"}, {"axes"}, tensordot),
      binary("Dot",
             [](const Tensor& a, const Tensor& b) {
               return a.rank() == 0 || b.rank() == 0 ? a * b : contract(a, b, {-1}, {b.rank() == 1 ? -1 : -2});
             }),
  };
}

}  // namespace lamina::detail::kinds
