#pragma once

#include "keras/dialects/dialect.hpp"
#include "layers/translation.hpp"

namespace lamina::detail {

/// Keras' Lambda layer, whose bytecode is followed on tensors as they are traced.
class PythonLambda final : public LayerOf<PythonLambda, TranslatedLayer> {
 public:
  /// Null if the saved `object` has only a function's name. Throws FormatError if its code is damaged.
  static LayerPtr read(const Config& object, const Dialect& dialect, const Config& definitions);

  bool takesTraining() const { return takesTraining_; }
  bool usesMasks() const { return takesMask_ || hasMaskFunction_; }

  /// Takes the inputs, and then those of their `masks` that there are. It gives the outputs or else their masks.
  std::function<Tensors(const Tensors&)> functionFor(const Masks& masks, bool training, bool givesMasks = false) const;

  std::string className() const override { return "Lambda"; }
  /// It has a key of lamina's own, for which Keras refuses it.
  Config config() const override { return options_; }
  Tensors forward(const Tensors& inputs, Context& context) const override;
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;
  std::string formulaFor(const Tensors& inputs, const Masks& masks) const override;

 private:
  struct Results {
    Tensors tensors;
    std::string formula;
  };

  PythonLambda(Config options, std::string name, bool trainable);
  Results evaluate(const Tensors& operands, const std::vector<bool>& isMasked, bool training, bool givesMasks) const;

  Config options_;
  bool takesTraining_ = false;
  bool takesMask_ = false;
  bool hasMaskFunction_ = false;
};

}  // namespace lamina::detail
