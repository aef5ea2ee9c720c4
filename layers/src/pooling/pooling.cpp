#include <lamina/core/ops.hpp>
#include <lamina/layers/pooling.hpp>

#include "core/spatial_axes.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"

#include <numeric>

namespace lamina::detail {
namespace {

std::string_view nameOf(PoolKind kind) { return kind == PoolKind::Max ? "Max" : "Average"; }

}  // namespace

Pooling::Pooling(PoolKind kind, int rank, Sizes poolSize, const PoolingOptions& options)
    : UnaryLayer(options.name), kind_(kind), rank_(rank), poolSize_(std::move(poolSize)), options_(options) {
  normalize();
}

std::string Pooling::className() const { return fmt::format("{}Pooling{}D", nameOf(kind_), rank_); }

void Pooling::describe(Fields& fields) {
  if (kind_ == PoolKind::Average) fields.require("pool_size");
  fields("pool_size", poolSize_);
  fields("strides", options_.strides);
  fields("padding", options_.padding);
  fields("data_format", options_.dataFormat);
  normalize();
}

void Pooling::normalize() {
  poolSize_ = poolSize_.expand(rank_, "pool_size");
  if (!options_.strides.empty()) options_.strides = options_.strides.expand(rank_, "strides");
  if (options_.padding != Padding::Valid && options_.padding != Padding::Same &&
      options_.padding != Padding::TheanoSame) {
    fail<ValueError>("padding must be valid or same, but got {}", lamina::toString(options_.padding));
  }
}

void Pooling::checkInput(const Shape& input) const { checkRank(input, rank_ + 2); }

Tensor Pooling::transform(const Tensor& x, Context& /*context*/) const {
  const PoolOpOptions options{options_.strides, options_.padding, options_.dataFormat};
  return kind_ == PoolKind::Max ? ops::maxPool(x, poolSize_, options) : ops::averagePool(x, poolSize_, options);
}

std::string GlobalPooling::className() const { return fmt::format("Global{}Pooling{}D", nameOf(kind_), rank_); }

void GlobalPooling::describe(Fields& fields) {
  fields("data_format", options_.dataFormat);
  fields("keepdims", options_.keepDims);
}

void GlobalPooling::checkInput(const Shape& input) const { checkRank(input, rank_ + 2); }

Tensor GlobalPooling::transform(const Tensor& x, Context& context) const {
  std::vector<int> axes(rank_);
  std::iota(axes.begin(), axes.end(), firstSpatialAxis(options_.dataFormat));
  if (kind_ == PoolKind::Max) return ops::max(x, axes, options_.keepDims);
  const Mask& mask = context.mask();
  if (rank_ != 1 || !mask) return ops::mean(x, axes, options_.keepDims);
  const Tensor kept = ops::expandDims(ops::cast(*mask, DType::Float32), channelAxis(options_.dataFormat));
  return ops::sum(x * kept, axes, options_.keepDims) / ops::sum(kept, axes, options_.keepDims);
}

AdaptivePooling::AdaptivePooling(PoolKind kind, int rank, const Sizes& outputSize, const DataFormatOptions& options)
    : UnaryLayer(options.name),
      kind_(kind),
      rank_(rank),
      outputSize_(outputSize.expand(rank, "output_size")),
      dataFormat_(options.dataFormat) {}

std::string AdaptivePooling::className() const { return fmt::format("Adaptive{}Pooling{}D", nameOf(kind_), rank_); }

void AdaptivePooling::describe(Fields& fields) {
  fields.required("output_size", outputSize_);
  fields("data_format", dataFormat_);
  outputSize_ = outputSize_.expand(rank_, "output_size");
}

void AdaptivePooling::checkInput(const Shape& input) const { checkRank(input, rank_ + 2); }

Tensor AdaptivePooling::transform(const Tensor& x, Context& /*context*/) const {
  return (kind_ == PoolKind::Max ? ops::adaptiveMaxPool : ops::adaptiveAveragePool)(x, outputSize_, dataFormat_);
}

}  // namespace lamina::detail
