#pragma once

#include <lamina/layers/context.hpp>

namespace lamina::detail {

/// The random numbers of an augmentation. Tests put in those that Keras drew.
class Chance {
 public:
  virtual ~Chance() = default;

  /// In [0, 1).
  virtual Tensor uniform(const Shape& shape) = 0;
  virtual Tensor normal(const Shape& shape) = 0;
  /// From a beta distribution whose two parameters are `alpha`.
  virtual Tensor beta(const Shape& shape, const Tensor& alpha);
  /// Shares that sum to 1.
  virtual Tensor dirichlet(Dim count, const Tensor& alpha);
  virtual Tensor permutation(Dim count);

 private:
  Tensor logGamma(const Shape& shape, const Tensor& alpha);
};

class ChanceOfCall final : public Chance {
 public:
  ChanceOfCall(Context& context, std::optional<std::int64_t> seed) : context_(&context), seed_(seed) {}

  Tensor uniform(const Shape& shape) override { return context_->randomUniform(shape, seed_); }
  Tensor normal(const Shape& shape) override { return context_->randomNormal(shape, seed_); }

 private:
  Context* context_;
  std::optional<std::int64_t> seed_;
};

}  // namespace lamina::detail
