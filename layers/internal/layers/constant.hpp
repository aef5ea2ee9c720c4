// An array among a call's arguments, where another layer's output could stand.
#pragma once

#include <lamina/layers/layer.hpp>

namespace lamina::detail {

/// A step of a model, with no inputs. It is not among the model's layers, since Keras keeps its value in the call.
class ConstantLayer final : public LayerOf<ConstantLayer> {
 public:
  static Symbol make(const Tensor& value);

  /// The value of a layer of this class, and otherwise null.
  static const Tensor* valueOf(const Layer& layer);

  std::string className() const override { return "Constant"; }
  Tensors forward(const Tensors& /*inputs*/, Context& /*context*/) const override { return {value_}; }

 private:
  explicit ConstantLayer(Tensor value) : value_(std::move(value)) {}

  Tensor value_;
};

/// An empty tensor stands for Python's None, which an optional input may be given.
inline bool isLeftOut(const Tensor& x) { return x.rank() == 1 && x.shape()[0] == 0; }

}  // namespace lamina::detail
