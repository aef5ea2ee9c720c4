#include <lamina/core/ops.hpp>
#include <lamina/layers/reshaping.hpp>

#include "core/spatial_axes.hpp"
#include "core/tensor_access.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

Shape checkTarget(const Shape& target) {
  const bool valid = std::ranges::all_of(target, [](Dim size) { return size.valueOr(-2) >= -1; });
  if (!valid || std::ranges::count(target, Dim(-1)) > 1) {
    fail<ValueError>("target_shape must hold sizes, and at most one -1, but got {}", target);
  }
  return target;
}

std::vector<int> checkOrdering(const std::vector<int>& dims) {
  std::vector<int> sorted = dims;
  std::ranges::sort(sorted);
  for (int index = 0; index < std::ssize(sorted); ++index) {
    if (sorted[index] != index + 1) {
      fail<ValueError>("dims must be an ordering of 1 to {}, but got {}", dims.size(), dims);
    }
  }
  return dims;
}

}  // namespace

void Flatten::describe(Fields& fields) { fields("data_format", dataFormat_); }

Tensor Flatten::transform(const Tensor& x, Context& /*context*/) const {
  return ops::reshape(x.rank() > 2 ? toChannelsLast(x, dataFormat_) : x, {x.shape()[0], x.shape().slice(1).product()});
}

Reshape::Reshape(const Shape& targetShape, const LayerOptions& options)
    : LayerOf(options.name), target_(checkTarget(targetShape)) {}

void Reshape::describe(Fields& fields) {
  fields.required("target_shape", target_);
  checkTarget(target_);
}

Tensor Reshape::transform(const Tensor& x, Context& /*context*/) const {
  // Worked out on one sample, since the batch size may be unknown.
  const Shape sample = ops::reshape(TensorAccess::abstract({x.shape().slice(1)}), target_).shape();
  return ops::reshape(x, Shape{x.shape()[0]} + sample);
}

Permute::Permute(const Sizes& dims, const LayerOptions& options)
    : LayerOf(options.name), dims_(checkOrdering(dims.values())) {}

void Permute::describe(Fields& fields) {
  fields.required("dims", dims_);
  checkOrdering(dims_);
}

void Permute::checkInput(const Shape& input) const { checkRank(input, static_cast<int>(dims_.size()) + 1); }

Tensor Permute::transform(const Tensor& x, Context& /*context*/) const {
  std::vector<int> axes = dims_;
  axes.insert(axes.begin(), 0);
  return ops::transpose(x, axes);
}

RepeatVector::RepeatVector(int n, const LayerOptions& options) : LayerOf(options.name), n_(checkPositive(n, "n")) {}

void RepeatVector::describe(Fields& fields) {
  fields.required("n", n_);
  checkPositive(n_, "n");
}

void RepeatVector::checkInput(const Shape& input) const { checkRank(input, 2); }

Tensor RepeatVector::transform(const Tensor& x, Context& /*context*/) const {
  return ops::repeat(ops::expandDims(x, 1), n_, 1);
}

}  // namespace lamina
