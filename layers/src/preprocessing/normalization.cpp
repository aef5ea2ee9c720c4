#include <lamina/core/ops.hpp>
#include <lamina/layers/preprocessing.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "layers/tensor_config.hpp"
#include "layers/variable.hpp"

namespace lamina {

using namespace detail;

Normalization::Normalization(const NormalizationOptions& options)
    : LayerOf(options.name), axes_(options.axis), invert_(options.invert) {
  if (options.mean) mean_ = options.mean->values();
  if (options.variance) variance_ = options.variance->values();
}

void Normalization::describe(Fields& fields) {
  fields("axis", axes_);
  fields("mean", mean_);
  fields("variance", variance_);
  fields("invert", invert_);
}

void Normalization::addWeights(const Shape& input, Builder& builder) const {
  if (mean_.isNull() != variance_.isNull()) throw ValueError("it needs both a mean and a variance, or neither");
  if (!mean_.isNull()) return;
  const Shape shape = sizesOn(input, axes_.values());
  builder.addWeight("mean", shape, {.initializer = "zeros", .trainable = false});
  builder.addWeight("variance", shape, {.initializer = "ones", .trainable = false});
  builder.addWeight("count", {}, {.initializer = "zeros", .dtype = DType::Int64, .trainable = false});
}

void Normalization::adapt(const Tensor& data) {
  if (!mean_.isNull()) throw ValueError("a Normalization layer that was given its mean cannot be adapted");
  build({data.shape().with(0, None)});
  const Moments moments = momentsOf(ops::cast(data, DType::Float32), otherAxes(data.shape(), axes_.values()));
  const Shape shape = sizesOn(data.shape(), axes_.values());
  const std::vector<HeldVariable> weights = variablesOf(*this);
  Change change;
  weights.at(0).variable->assign(ops::reshape(moments.mean, shape), change);
  weights.at(1).variable->assign(ops::reshape(moments.variance, shape), change);
  change.commit();
}

Tensor Normalization::transform(const Tensor& x, Context& context) const {
  const auto statistic = [&](const ConfigValue& given, std::string_view name) {
    Tensor values = given.isNull() ? context.weight(name) : tensorFromConfig(given, DType::Float32);
    const Shape kept = sizesOn(x.shape(), axes_.values());
    if (given.isNull()) checkBuiltFor(x.shape(), kept, values.shape());
    values = values.shape().product() == kept.product() ? values : ops::broadcastTo(values, kept);
    return ops::reshape(values, keepingOnly(x.shape(), axes_.values()));
  };
  const Tensor mean = statistic(mean_, "mean");
  const Tensor deviation = ops::maximum(ops::sqrt(statistic(variance_, "variance")), 1e-7F);
  return invert_ ? x * deviation + mean : (x - mean) / deviation;
}

}  // namespace lamina
