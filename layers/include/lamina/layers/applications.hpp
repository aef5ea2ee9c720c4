// The layers that `keras.applications` defines for ConvNeXt and InceptionResNetV2.
#pragma once

#include <lamina/layers/merging.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct LayerScaleOptions {
  bool trainable = true;
  std::string name{};
};

/// Multiplies the last axis, of `projectionDim` elements, by learned factors that start at `initValues`.
class LayerScale final : public LayerOf<LayerScale, detail::UnaryLayer> {
 public:
  LayerScale(float initValues, int projectionDim, const LayerScaleOptions& options = {})
      : LayerOf(options.name, options.trainable), initValue_(initValues), size_(projectionDim) {}

  std::string className() const override { return "LayerScale"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float initValue_;
  int size_;
};

/// Dropout of whole samples.
class StochasticDepth final : public LayerOf<StochasticDepth, detail::UnaryLayer> {
 public:
  explicit StochasticDepth(float dropPathRate, const LayerOptions& options = {});

  std::string className() const override { return "StochasticDepth"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float rate_;
};

/// The first input plus `scale` times the second.
class CustomScaleLayer final : public LayerOf<CustomScaleLayer, detail::MergingLayer> {
 public:
  explicit CustomScaleLayer(float scale, const LayerOptions& options = {}) : LayerOf(options.name), scale_(scale) {}

  std::string className() const override { return "CustomScaleLayer"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInputs(const Shapes& inputs) const override;
  Tensor merge(const Tensors& inputs, Context& context) const override;

  float scale_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
