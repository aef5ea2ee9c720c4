#include "layers/random_draws.hpp"

#include "core/tensor_access.hpp"

namespace lamina::detail {

Tensor RandomDraws::keyFor(LayerState& layer) {
  const TensorType type{{2}, DType::Int64};
  if (!computesValues_) return TensorAccess::abstract(type);
  if (trace_ == nullptr) {
    return Tensor::of<std::int64_t>({2}, {static_cast<std::int64_t>(nextSeed()), layer.eagerRuns++});
  }
  if (!keyInput_) {
    keyInput_ = trace_->inputCount();
    key_ = trace_->input(type);
  }
  return key_;
}

}  // namespace lamina::detail
