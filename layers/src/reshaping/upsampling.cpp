#include <lamina/core/ops.hpp>
#include <lamina/layers/reshaping.hpp>

#include "core/spatial_axes.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "layers/tensor_config.hpp"

namespace lamina::detail {

UpSampling::UpSampling(int rank, Sizes size, const UpSamplingOptions& options)
    : UnaryLayer(options.name), rank_(rank), size_(std::move(size)), options_(options) {
  normalize();
}

std::string UpSampling::className() const { return fmt::format("UpSampling{}D", rank_); }

void UpSampling::describe(Fields& fields) {
  fields.numberOrList("size", size_);
  if (rank_ > 1) fields("data_format", options_.dataFormat);
  if (rank_ == 2) {
    fields("interpolation", options_.interpolation);
    fields.extension("half_pixel_centers", options_.halfPixelCenters, true);
    fields.extension<std::string>("integers", integers_, "round");
  }
  normalize();
}

void UpSampling::normalize() {
  size_ = size_.expand(rank_, "size");
  if (rank_ == 1 && options_.dataFormat != DataFormat::ChannelsLast) {
    throw ValueError("UpSampling1D needs channels last");
  }
  if (rank_ != 2 && options_.interpolation != Interpolation::Nearest) {
    throw ValueError("only UpSampling2D interpolates");
  }
}

void UpSampling::checkInput(const Shape& input) const { checkRank(input, rank_ + 2); }

Tensor UpSampling::transform(const Tensor& x, Context& /*context*/) const {
  if (options_.interpolation != Interpolation::Nearest) {
    Shape sizes = spatialSizes(x.shape(), options_.dataFormat);
    for (int axis = 0; axis < rank_; ++axis) sizes[axis] = sizes[axis] * size_.values()[axis];
    Tensor y = ops::resize(x, sizes, {options_.interpolation, options_.dataFormat, options_.halfPixelCenters});
    if (x.dtype() == DType::Float32 || integers_ == "float32") return y;
    if (integers_ != "truncate") y = ops::round(y);
    if (const auto range = rangeOfNarrowType(integers_)) y = ops::minimum(ops::maximum(y, range->first), range->second);
    return ops::cast(y, x.dtype());
  }
  // The innermost axis first, while there is least to copy in small pieces.
  Tensor y = toChannelsLast(x, options_.dataFormat);
  for (int axis = rank_; axis >= 1; --axis) y = ops::repeat(y, size_.values()[axis - 1], axis);
  return fromChannelsLast(y, options_.dataFormat);
}

}  // namespace lamina::detail
