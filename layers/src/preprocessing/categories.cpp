#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "preprocessing/encoding.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

OutputMode withoutTfIdf(OutputMode mode) {
  if (mode == OutputMode::TfIdf) throw ValueError("the output mode tf_idf needs a vocabulary");
  return mode;
}

std::vector<float> ascending(std::vector<float> boundaries) {
  if (!std::ranges::is_sorted(boundaries)) throw ValueError("bin_boundaries must ascend");
  return boundaries;
}

/// False where x is the mask.
Tensor differsFrom(const Tensor& x, const ConfigValue& mask) {
  if (x.dtype() != DType::String) return ops::notEqual(x, mask.as<std::int64_t>());
  const ReservedIds justTheMask{.maskToken = mask.text(), .maskHasId = true};
  return lookUp(x, std::make_shared<const TokenTable>(std::vector<std::string>(), justTheMask));
}

}  // namespace

CategoryEncoding::CategoryEncoding(int numTokens, const CategoryEncodingOptions& options)
    : LayerOf(options.name),
      numTokens_(checkPositive(numTokens, "num_tokens")),
      mode_(withoutTfIdf(options.outputMode)) {}

void CategoryEncoding::describe(Fields& fields) {
  fields.required("num_tokens", numTokens_);
  describeOutputMode(fields, mode_);
  checkPositive(numTokens_, "num_tokens");
  withoutTfIdf(mode_);
}

void CategoryEncoding::checkInputs(const Shapes& inputs) const {
  if (mode_ == OutputMode::Int) throw ValueError("the output mode must be one_hot, multi_hot or count");
  if (inputs.size() != 2 || mode_ != OutputMode::Count) checkInputCount(inputs, 1);
}

Tensors CategoryEncoding::forward(const Tensors& inputs, Context& /*context*/) const {
  return {encodeIds(inputs[0], mode_, numTokens_, inputs.size() > 1 ? Operand(inputs[1]) : Operand(1))};
}

Discretization::Discretization(std::vector<float> binBoundaries, const CategoryOptions& options)
    : LayerOf(options.name),
      boundaries_(ascending(std::move(binBoundaries))),
      mode_(withoutTfIdf(options.outputMode)) {}

void Discretization::describe(Fields& fields) {
  std::optional boundaries = boundaries_;
  fields.required("bin_boundaries", boundaries);
  if (!boundaries) throw ValueError("it has no bin_boundaries: it was not adapted, or this Keras did not save them");
  boundaries_ = ascending(*boundaries);
  describeOutputMode(fields, mode_);
  withoutTfIdf(mode_);
}

Tensor Discretization::transform(const Tensor& x, Context& /*context*/) const {
  // Counted from the top, so that a NaN is in the last bin.
  const Tensor above = ops::sum(ops::less(ops::expandDims(x, -1), Tensor({boundaries_.size()}, boundaries_)), {-1});
  return encodeIds(boundaries_.size() - above, mode_, boundaries_.size() + 1);
}

Hashing::Hashing(int numBins, const HashingOptions& options)
    : LayerOf(options.name), numBins_(checkPositive(numBins, "num_bins")), options_(options) {
  withoutTfIdf(options.outputMode);
}

void Hashing::describe(Fields& fields) {
  fields.required("num_bins", numBins_);
  fields("mask_value", options_.maskValue);
  describeSalt(fields, options_.salt);
  describeOutputMode(fields, options_.outputMode);
  checkPositive(numBins_, "num_bins");
  withoutTfIdf(options_.outputMode);
}

Tensor Hashing::transform(const Tensor& x, Context& /*context*/) const {
  const bool masks = !options_.maskValue.isNull() && numBins_ > 1;
  const Tensor bins = hashBuckets(x, masks ? numBins_ - 1 : numBins_, saltOf(options_.salt));
  return encodeIds(masks ? ops::where(differsFrom(x, options_.maskValue), bins + 1, 0) : bins, options_.outputMode,
                   numBins_);
}

HashedCrossing::HashedCrossing(int numBins, const CategoryOptions& options)
    : LayerOf(options.name), numBins_(checkPositive(numBins, "num_bins")), mode_(options.outputMode) {}

void HashedCrossing::describe(Fields& fields) {
  fields.required("num_bins", numBins_);
  describeOutputMode(fields, mode_);
  checkPositive(numBins_, "num_bins");
}

void HashedCrossing::checkInputs(const Shapes& inputs) const {
  if (mode_ != OutputMode::Int && mode_ != OutputMode::OneHot)
    throw ValueError("the output mode must be int or one_hot");
  if (inputs.size() < 2) throw ShapeError("expected at least two inputs");
  if (!inputs[0].slice(1).product().isCompatibleWith(1)) {
    fail<ShapeError>("expected one value for each sample, but got the shape {}", inputs[0]);
  }
}

Tensors HashedCrossing::forward(const Tensors& inputs, Context& /*context*/) const {
  return {encodeIds(hashCrossing(inputs, numBins_), mode_, numBins_)};
}

}  // namespace lamina
