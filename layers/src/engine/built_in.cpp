#include <lamina/layers/built_in.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"

namespace lamina::detail {

Config BuiltInLayer::config() const {
  return Fields::write(
      *this, [](const Layer& inner) { return Config{{"class_name", inner.className()}, {"config", inner.config()}}; });
}

void BuiltInLayer::describe(Fields& /*fields*/) {}

void UnaryLayer::checkInputs(const Shapes& inputs) const {
  checkInputCount(inputs, 1);
  checkInput(inputs[0]);
}

void UnaryLayer::checkInput(const Shape& /*input*/) const {}

void UnaryLayer::build(const Shapes& inputs, Builder& builder) const {
  addWeights(inputs.at(0), builder);
  if (const ActivationFunction* function = activation()) function->build("activation", builder);
}

void UnaryLayer::addWeights(const Shape& /*input*/, Builder& /*builder*/) const {}

Tensors UnaryLayer::forward(const Tensors& inputs, Context& context) const {
  const Tensor y = transform(inputs.at(0), context);
  const ActivationFunction* function = activation();
  return {function != nullptr ? (*function)(y, context) : y};
}

Masks UnaryLayer::computeMask(const Tensors& /*inputs*/, const Masks& masks) const {
  return keepsMask() ? masks : Masks();
}

bool UnaryLayer::hasActivation() const { return activation() != nullptr && !activation()->isLinear(); }

}  // namespace lamina::detail
