// The bases of lamina's own layers. Nothing here is for use outside lamina.
#pragma once

#include <lamina/layers/layer.hpp>

namespace lamina::detail {
class Fields;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {
class ActivationFunction;
}

namespace lamina::detail {

/// Only a file can give a layer quantized weights.
struct Quantization {
  /// Two int4 weights share a byte: neighbouring outputs', or before Keras 3.14 neighbouring inputs'.
  enum class Mode : std::uint8_t { Off, Int8, Int4, EarlyInt4 };

  Mode mode = Mode::Off;
  bool roundsInput = false;
  int blockSize = 0;  ///< How many inputs share a scale and a zero. With 0, all of them share just a scale
};

class BuiltInLayer : public Layer {
 public:
  Config config() const final;

 protected:
  using Layer::Layer;

  /// Whether it comes from a release of Keras in which layers of its class treated masks in an older way.
  bool hasOldMaskRules() const { return oldMaskRules_; }

 private:
  bool oldMaskRules_ = false;
  friend class Fields;

  /// Lists the options with their keys, for reading and for writing, and then checks them.
  virtual void describe(Fields& fields);
};

/// A layer with one input and one output.
class UnaryLayer : public BuiltInLayer {
 public:
  using Layer::build;
  using Layer::forward;

  void build(const Shapes& inputs, Builder& builder) const final;
  Tensors forward(const Tensors& inputs, Context& context) const final;
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;
  bool hasActivation() const override;

 protected:
  using BuiltInLayer::BuiltInLayer;

 private:
  void checkInputs(const Shapes& inputs) const final;

  virtual void checkInput(const Shape& input) const;
  virtual void addWeights(const Shape& input, Builder& builder) const;
  virtual Tensor transform(const Tensor& x, Context& context) const = 0;
  /// The `activation` option, which is applied after `transform`. Null if there is no such option.
  virtual const ActivationFunction* activation() const { return nullptr; }
  /// Whether the input's mask holds for the output too.
  virtual bool keepsMask() const { return false; }
};

}  // namespace lamina::detail
LAMINA_END_PUBLIC
