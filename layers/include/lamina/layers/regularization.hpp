// Layers that disturb their input during training, and otherwise give it back.
#pragma once

#include <lamina/layers/built_in.hpp>

namespace lamina {

struct DropoutOptions {
  std::optional<Shape>
      noiseShape{};  ///< With a 1 on each axis that is dropped as a whole, and `None` for the input's size
  std::optional<std::int64_t> seed{};
  std::string name{};
};

/// Sets a share `rate` of the elements to 0, and scales up the rest to keep the mean.
class Dropout final : public LayerOf<Dropout, detail::UnaryLayer> {
 public:
  explicit Dropout(float rate, const DropoutOptions& options = {});
  std::string className() const override { return "Dropout"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return true; }

  float rate_;
  DropoutOptions options_;
};

}  // namespace lamina
