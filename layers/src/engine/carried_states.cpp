#include "layers/carried_states.hpp"

#include <algorithm>

namespace lamina::detail {

Tensors& CarriedStates::of(const Layer* stateful, const Tensors& zeros) {
  const LayerState* owner = stateful != nullptr ? &LayerAccess::state(*stateful) : nullptr;
  const auto known = std::ranges::find(states_, owner, &State::owner);
  if (owner != nullptr && known != states_.end()) return known->values;
  states_.push_back({owner, trace_ != nullptr ? trace_->inputCount() : 0, zeros});
  Tensors& values = states_.back().values;
  for (Tensor& value : values) value = trace_ != nullptr ? trace_->input(value.type()) : value;
  return values;
}

}  // namespace lamina::detail
