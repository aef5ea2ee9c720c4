#include "layers/weight_view.hpp"

#include <lamina/core/ops.hpp>

#include "core/memory.hpp"
#include "core/tensor_access.hpp"

namespace lamina::detail {

Tensor WeightView::feed(const VariablePtr& variable) {
  feeds_.push_back({variable, trace_->inputCount()});
  return differentiable_[variable] = values_[variable] = trace_->input(variable->type());
}

Tensor WeightView::read(const VariablePtr& variable) {
  if (!readsValues_) return TensorAccess::abstract(variable->type());
  if (const auto known = values_.find(variable); known != values_.end()) return known->second;
  if (trace_ == nullptr) return values_[variable] = variable->value();
  if (fedOnDemand_.contains(variable->part())) {
    feeds_.push_back({variable, trace_->inputCount(), true});
    return values_[variable] = trace_->input(variable->type());
  }
  premises_.addConstant(variable->part(), byteCount(variable->type()));
  return values_[variable] = trace_->constant(constants_.emplace_back(variable, variable->value()).second);
}

void WeightView::show(const VariablePtr& variable, const Tensor& value) {
  Tensor& shown = values_[variable] = trace_ != nullptr ? ops::stopGradient(value) : value;
  const auto input = differentiable_.find(variable);
  // As with an assignment in Keras, the gradient of the new value goes to the variable unchanged.
  if (input != differentiable_.end()) shown = shown + (input->second - ops::stopGradient(input->second));
}

void WeightView::showUpdates() {
  for (; shownUpdates_ < updates_.size(); ++shownUpdates_) {
    show(updates_[shownUpdates_].first, updates_[shownUpdates_].second);
  }
}

}  // namespace lamina::detail
