#include "layers/constant.hpp"

#include "layers/state.hpp"

namespace lamina::detail {

Symbol ConstantLayer::make(const Tensor& value) {
  const ConstantLayer layer(value);
  LayerAccess::state(layer).built = true;
  return LayerAccess::link(layer, {}, {}, {{value}, {std::nullopt}})[0];
}

const Tensor* ConstantLayer::valueOf(const Layer& layer) {
  const auto* constant = dynamic_cast<const ConstantLayer*>(&layer);
  return constant != nullptr ? &constant->value_ : nullptr;
}

}  // namespace lamina::detail
