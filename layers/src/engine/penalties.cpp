#include "layers/penalties.hpp"

#include <lamina/core/ops.hpp>
#include <lamina/layers/built_in.hpp>

#include "core/fail.hpp"
#include "engine/fields.hpp"
#include "layers/state.hpp"

namespace lamina::detail {

using namespace ops;

namespace {

constexpr float epsilon = 1e-7F;

Tensor orthogonalityPenalty(const Config& config, const Tensor& x) {
  if (x.rank() != 2) fail<ShapeError>("OrthogonalRegularizer needs a matrix, but got the shape {}", x.shape());
  const Tensor vectors = config.get<std::string>("mode", "rows") == "rows" ? x : transpose(x, {1, 0});
  const Tensor units = vectors * rsqrt(maximum(sum(square(vectors), {1}, true), epsilon * epsilon));
  const std::int64_t count = vectors.shape()[0].value();
  const Tensor isDiagonal = equal(arange(count), expandDims(arange(count), -1));
  return sum(where(isDiagonal, 0, abs(matmul(units, transpose(units, {1, 0}))))) * config.get("factor", 0.01F) /
         (count * (count - 1));
}

Tensor normsOf(const Tensor& weight, const Config& config) {
  const ConfigValue* axis = config.find("axis");
  std::vector<int> axes{0};
  if (axis != nullptr)
    axes = axis->isInteger() ? std::vector{axis->as<int>()} : config.get<std::vector<int>>("axis", {});
  return sqrt(sum(square(weight), axes, true));
}

}  // namespace

Tensor penalty(const Regularizer& regularizer, const Tensor& x) {
  if (regularizer.function()) {
    const Tensor value = regularizer.function()(x);
    if (value.rank() != 0) fail<ShapeError>("a penalty is a scalar, but got the shape {}", value.shape());
    return cast(value, DType::Float32);
  }
  const std::string& name = regularizer.className();
  const Config& config = regularizer.config();
  if (name == "OrthogonalRegularizer") return orthogonalityPenalty(config, x);
  if (name != "L1" && name != "L2" && name != "L1L2") {
    fail<ValueError>("lamina cannot train with the regularizer {}", quote(name));
  }
  Tensor total = Tensor::zeros({});
  if (const float l1 = config.get("l1", name == "L1" ? 0.01F : 0); l1 != 0) total = sum(abs(x)) * l1;
  if (const float l2 = config.get("l2", name == "L2" ? 0.01F : 0); l2 != 0) total = total + sum(square(x)) * l2;
  return total;
}

Tensor constrain(const Constraint& constraint, const Tensor& weight) {
  if (constraint.function()) {
    const Tensor value = constraint.function()(weight);
    if (value.shape() != weight.shape()) {
      fail<ShapeError>("a constraint must keep the shape {}, but gave {}", weight.shape(), value.shape());
    }
    return cast(value, DType::Float32);
  }
  const std::string& name = constraint.className();
  const Config& config = constraint.config();
  if (name == "NonNeg") return relu(weight);
  const Tensor norms = normsOf(weight, config);
  const auto scaledTo = [&](const Operand& wanted) { return weight * (wanted / (norms + epsilon)); };
  if (name == "UnitNorm") return scaledTo(1);
  if (name == "MaxNorm") return scaledTo(minimum(norms, config.get("max_value", 2.0F)));
  if (name != "MinMaxNorm") fail<ValueError>("lamina cannot train with the constraint {}", quote(name));
  const float rate = config.get("rate", 1.0F);
  return scaledTo(clip(norms, config.get("min_value", 0.0F), config.get("max_value", 1.0F)) * rate +
                  norms * (1 - rate));
}

Regularizer activityRegularizerOf(const Layer& layer) {
  if (const Regularizer& common = LayerAccess::state(layer).common.activityRegularizer) return common;
  // MultiHeadAttention hands its own to its projections.
  const auto* builtIn = dynamic_cast<const BuiltInLayer*>(&layer);
  if (builtIn == nullptr || layer.className() == "MultiHeadAttention") return {};
  if (layer.className() == "ActivityRegularization") return {"L1L2", layer.config()};
  return Fields::activityRegularizerOf(*builtIn);
}

}  // namespace lamina::detail
