// The layers in which Keras 2 saved a functional model's `add_loss` and `add_metric`. Each gives its input back, and
// no output of the model need depend on it.
#pragma once

#include <lamina/layers/built_in.hpp>

namespace lamina::detail {

class AddLoss final : public LayerOf<AddLoss, UnaryLayer> {
 public:
  AddLoss() = default;

  std::string className() const override { return "AddLoss"; }

 private:
  void describe(Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  bool unconditional_ = false;
};

class AddMetric final : public LayerOf<AddMetric, UnaryLayer> {
 public:
  AddMetric() = default;

  std::string className() const override { return "AddMetric"; }

 private:
  void describe(Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  std::string metricName_;
};

inline bool addsMeasure(const Layer& layer) {
  return dynamic_cast<const AddLoss*>(&layer) != nullptr || dynamic_cast<const AddMetric*>(&layer) != nullptr;
}

}  // namespace lamina::detail
