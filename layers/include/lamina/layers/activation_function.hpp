#pragma once

#include <lamina/layers/layer.hpp>

#include <string>
#include <string_view>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// A layer's `activation` option: one of Keras' names, such as "relu", or a layer, such as `LeakyReLU()`.
class ActivationFunction {
 public:
  /// The identity, which Keras calls "linear".
  ActivationFunction() = default;
  /// Throws ValueError, listing the names, if there is no such activation.
  ActivationFunction(const char* name) : ActivationFunction(std::string(name)) {}
  ActivationFunction(const std::string& name);
  ActivationFunction(const Layer& layer) : name_(layer.className()), layer_(detail::holdLayer(layer)) {}

  /// Keras' name for it, or the layer's class.
  const std::string& name() const { return name_; }
  bool isLinear() const { return function_ == nullptr && layer_ == nullptr; }
  /// Null unless it was made from a layer.
  const LayerPtr& layer() const { return layer_; }

  /// Declares the layer, if it is one, under the given attribute `name`.
  void build(std::string name, Builder& builder) const;
  /// Applies it, inside a layer's `forward`.
  Tensor operator()(const Tensor& x, Context& context) const;

 private:
  std::string name_ = "linear";
  Tensor (*function_)(const Tensor&) = nullptr;
  LayerPtr layer_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
