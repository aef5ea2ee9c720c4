// Ops along axes, and products.
#include "engine/statistics.hpp"
#include "functions/kinds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace lamina::detail::kinds {
namespace {

OperationKind reduction(std::string_view name, Tensor (*run)(const Tensor&, const Integers&, bool),
                        std::string_view module = "numpy") {
  return ofX(name, {"axis", {"keepdims", false}}, run, module);
}

template <Tensor (*Find)(const Tensor&, int, bool)>
Tensor position(const Tensor& x, Axis axis, bool keepDims) {
  Tensor found = Find(flatIfNoAxis(x, axis), axis.value_or(0), keepDims);
  while (keepDims && found.rank() < x.rank()) found = ops::expandDims(found, 0);
  return found;
}

template <Tensor (*Run)(const Tensor&, int)>
Tensor alongOrFlat(const Tensor& x, Axis axis) {
  return Run(flatIfNoAxis(x, axis), axis.value_or(0));
}

template <Tensor (*Run)(const Tensor&, int)>
Tensor running(const Tensor& x, Axis axis, const DTypeName& dtype) {
  return alongOrFlat<Run>(castTo(x, dtype), axis);
}

Tensor sumOfNumbers(const Tensor& x, const Integers& axes, bool keepDims) {
  return ops::sum(ops::where(ops::equal(x, x), x, 0), axes, keepDims);
}

Tensor norm(const Tensor& x, const Argument& order, const Integers& axes, bool keepDims) {
  const bool isOfVectors = axes.size() == 1 || (axes.empty() && x.rank() == 1);
  const auto* name = order.as<std::string>();
  if (order.isNone() || (name != nullptr && *name == "fro") || (isOfVectors && read<float>(order) == 2)) {
    return ops::sqrt(ops::sum(ops::square(x), axes, keepDims));
  }
  if (!isOfVectors) throw ValueError("lamina has only the Frobenius norm of a matrix");
  const auto power = read<float>(order);
  if (std::isinf(power)) return (power > 0 ? ops::max : ops::min)(ops::abs(x), axes, keepDims);
  if (power == 0) return ops::sum(ops::notEqual(x, 0) * 1.0F, axes, keepDims);
  return ops::power(ops::sum(ops::power(ops::abs(x), power), axes, keepDims), 1 / power);
}

Tensor normalizeByNorm(const Tensor& x, const Integers& axes, int order, float shortest) {
  return order == 2 ? unitLength(x, axes, shortest) : x / ops::maximum(norm(x, order, axes, true), shortest);
}

Tensor contract(const Tensor& left, const Tensor& right, const Integers& leftAxes, const Integers& rightAxes) {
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

Tensor tensordot(const Tensor& left, const Tensor& right, const Argument& axes) {
  std::array<Integers, 2> summed;
  const auto* pair = axes.as<Argument::List>();
  if (pair != nullptr && pair->size() != 2) throw ValueError("axes must be a number or a pair");
  for (std::size_t side = 0; side < summed.size(); ++side) {
    if (pair == nullptr) {
      summed.at(side).resize(std::clamp(read<int>(axes), 0, Shape::maxRank + 1));
      std::iota(summed.at(side).begin(), summed.at(side).end(), side == 0 ? -static_cast<int>(summed[0].size()) : 0);
    } else {
      const Argument& own = (*pair)[side];
      summed.at(side) = own.isNumber() ? read<Integers>(own) : own.toConfig().as<Integers>();
    }
  }
  return contract(left, right, summed[0], summed[1]);
}

Tensor median(const Tensor& x, int axis, bool keepDims) {
  const std::int64_t size = x.shape()[axis].valueOr(1);
  const Tensor middle = Tensor::of<std::int64_t>({2}, {(size - 1) / 2, size / 2});
  return ops::mean(ops::take(ops::sort(x, axis), middle, axis), {axis}, keepDims);
}

Tensor differences(Tensor x, int times, int axis) {
  for (std::int64_t left = std::min<std::int64_t>(times, x.shape()[axis].valueOr(1)); left > 0; --left) {
    x = ops::sliceAxis(x, axis, {.start = 1}) - ops::sliceAxis(x, axis, {.stop = -1});
  }
  return x;
}

Tensor distances(const Tensor& x, const Tensor& y) {
  return ops::sqrt(ops::sum(ops::square(ops::expandDims(x, -2) - ops::expandDims(y, -3)), {-1}));
}

OperationKind einsumKind() {
  OperationKind einsum =
      kind("Einsum", "numpy", {"operands"}, {"subscripts"},
           [](const Tensors& operands, const std::string& subscripts) { return ops::einsum(subscripts, operands); });
  einsum.isVariadic = true;
  return einsum;
}

}  // namespace

Kinds reducingKinds() {
  return {
      reduction("Sum", ops::sum),
      moving(reduction("Prod", ops::prod)),
      reduction("Mean", ops::mean),
      reduction("Max", ops::max),
      reduction("Amax", ops::max),
      reduction("Min", ops::min),
      reduction("Amin", ops::min),
      reduction("Any", ops::any),
      reduction("All", ops::all),
      reduction("Var", ops::variance),
      reduction("Std", [](const Tensor& x, const Integers& axes,
                          bool keepDims) { return ops::sqrt(ops::variance(x, axes, keepDims)); }),
      reduction("Ptp", [](const Tensor& x, const Integers& axes,
                          bool keepDims) { return ops::max(x, axes, keepDims) - ops::min(x, axes, keepDims); }),
      reduction("Nansum", sumOfNumbers),
      reduction("Nanmean",
                [](const Tensor& x, const Integers& axes, bool keepDims) {
                  return sumOfNumbers(x, axes, keepDims) / ops::sum(ops::equal(x, x), axes, keepDims);
                }),
      reduction("Logsumexp", ops::logSumExp, "math"),
      ofX("CountNonzero", {"axis"},
          [](const Tensor& x, const Integers& axes) { return ops::sum(ops::notEqual(x, 0), axes); }),
      kind("Average", "numpy", {"x", "weights"}, {"axis"},
           [](const Tensor& x, const std::optional<Tensor>& weights, const Integers& axes) {
             if (weights) throw ValueError("lamina does not support its argument 'weights'");
             return ops::mean(x, axes);
           }),
      ofX(
          "Moments", {"axes", {"keepdims", false}},
          [](const Tensor& x, const Integers& axes, bool keepDims) {
            return Tensors{ops::mean(x, axes, keepDims), ops::variance(x, axes, keepDims)};
          },
          "nn"),
      ofX("Median", {"axis", {"keepdims", false}}, median),
      ofX("Argmax", {"axis", {"keepdims", false}}, position<ops::argmax>),
      ofX("Argmin", {"axis", {"keepdims", false}}, position<ops::argmin>),
      ofX("Cumsum", {"axis", "dtype"}, running<ops::cumsum>),
      ofX("Cumprod", {"axis", "dtype"}, running<ops::cumprod>),
      ofX("Sort", {{"axis", -1}}, alongOrFlat<ops::sort>),
      ofX("Argsort", {{"axis", -1}}, alongOrFlat<ops::argsort>),
      kind("Diff", "numpy", {"a"}, {{"n", 1}, {"axis", -1}}, differences),
      ofX("Norm", {"ord", "axis", {"keepdims", false}}, norm, "linalg"),
      ofX("Normalize", {{"axis", -1}, {"order", 2}, {"epsilon", 1e-7}}, normalizeByNorm, "nn"),
      binary("Matmul", ops::matmul),
      einsumKind(),
      kind("Tensordot", "numpy", {"x1", "x2"}, {{"axes", 2}}, tensordot),
      binary("Dot",
             [](const Tensor& a, const Tensor& b) {
               return a.rank() == 0 || b.rank() == 0 ? a * b : contract(a, b, {-1}, {b.rank() == 1 ? -1 : -2});
             }),
      binary("Inner",
             [](const Tensor& a, const Tensor& b) {
               return a.rank() == 0 || b.rank() == 0 ? a * b : contract(a, b, {-1}, {-1});
             }),
      binary("Outer",
             [](const Tensor& a, const Tensor& b) { return ops::reshape(a, {-1, 1}) * ops::reshape(b, {-1}); }),
      kind("CDist", "math", {"x", "y"}, {}, distances),
  };
}

}  // namespace lamina::detail::kinds
