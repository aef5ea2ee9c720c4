#pragma once

#include <lamina/layers/layer.hpp>

#include "layers/function.hpp"

namespace lamina::detail {

/// What a C++ function of ops computes, for inputs of these types and any sizes in the place of None. Throws an Error,
/// with the cause, if it cannot be sure of that.
Function translateToFunction(const std::function<Tensors(const Tensors&)>& function,
                             const std::vector<TensorType>& inputs);

/// Calls such a function. With None among the sizes, it may fail to read one, or lose one that is known, as in a
/// reshape to (None, -1). Tracing it at real sizes then tells the outputs' shapes.
Tensors callOnAnySizes(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs);

/// A layer without weights that computes what a file's code describes.
class TranslatedLayer : public Layer {
 public:
  /// What it makes of such inputs, for a person to check.
  virtual std::string formulaFor(const Tensors& inputs, const Masks& masks) const = 0;

 protected:
  using Layer::Layer;
};

}  // namespace lamina::detail
