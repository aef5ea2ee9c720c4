#pragma once

#include <lamina/layers/activation_function.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct InputOptions {
  Dim batchSize = None;
  DType dtype = DType::Float32;
  std::string name{};
  bool optional = false;  ///< An empty `Tensor()` leaves out the mask, the state or the key that it is
};

/// An input of a model. Its `shape` leaves out the batch axis, and may have `None` sizes.
Symbol Input(const Shape& shape, const InputOptions& options = {});  // NOLINT(readability-identifier-naming)

/// The layer behind an `Input`. It checks what a model is given, and converts it to the input's dtype.
class InputLayer final : public LayerOf<InputLayer, detail::UnaryLayer> {
 public:
  /// With the batch axis.
  const TensorType& type() const { return type_; }
  bool isOptional() const { return optional_; }
  std::string className() const override { return "InputLayer"; }

 private:
  friend Symbol Input(const Shape& shape, const InputOptions& options);

  InputLayer(const TensorType& type, const InputOptions& options)
      : LayerOf(options.name), type_(type), optional_(options.optional) {}
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return true; }

  TensorType type_;
  bool optional_;
};

struct DenseOptions {
  ActivationFunction activation{};
  bool useBias = true;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint biasConstraint{};
  bool trainable = true;
  std::string name{};
};

/// activation(x * kernel + bias). Takes (batch, ..., features) and gives (batch, ..., units).
class Dense final : public LayerOf<Dense, detail::UnaryLayer> {
 public:
  explicit Dense(int units, const DenseOptions& options = {});
  std::string className() const override { return "Dense"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  const ActivationFunction* activation() const override { return &options_.activation; }
  bool keepsMask() const override { return true; }

  int units_;
  DenseOptions options_;
  detail::Quantization quantization_{};
};

struct EinsumDenseOptions {
  ActivationFunction activation{};
  std::optional<std::string> biasAxes{};  ///< The letters of the output along which there is a bias
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer biasRegularizer{};
  Constraint kernelConstraint{};
  Constraint biasConstraint{};
  Regularizer activityRegularizer{};
  bool trainable = true;
  std::string name{};
};

/// A Dense layer whose product is an `equation` for `ops::einsum`, such as "abc,cd->abd". The `outputShape` leaves out
/// the batch axis and any that "..." stands for.
class EinsumDense final : public LayerOf<EinsumDense, detail::UnaryLayer> {
 public:
  EinsumDense(std::string equation, const Shape& outputShape, const EinsumDenseOptions& options = {});
  std::string className() const override { return "EinsumDense"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  const ActivationFunction* activation() const override { return &options_.activation; }

  std::string equation_;
  Shape outputShape_;
  EinsumDenseOptions options_;
  detail::Quantization quantization_{};
};

/// Gives its input back.
class Identity final : public LayerOf<Identity, detail::UnaryLayer> {
 public:
  explicit Identity(const LayerOptions& options = {}) : LayerOf(options.name) {}
  std::string className() const override { return "Identity"; }

 private:
  Tensor transform(const Tensor& x, Context& /*context*/) const override { return x; }
  bool keepsMask() const override { return !hasOldMaskRules(); }
};

}  // namespace lamina
LAMINA_END_PUBLIC
