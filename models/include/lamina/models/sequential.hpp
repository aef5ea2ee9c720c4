#pragma once

#include <lamina/models/model.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// A model in which each layer takes the output of the one before.
class Sequential final : public LayerOf<Sequential, Model> {
 public:
  /// For samples of this shape, which leaves out the batch axis.
  explicit Sequential(const Shape& inputShape, const ModelOptions& options = {});
  /// For an `Input` with its own name, dtype or batch size.
  explicit Sequential(const Symbol& input, const ModelOptions& options = {});
  /// The shape is taken from the first call, build or prediction.
  Sequential() : Sequential(ModelOptions{}) {}
  explicit Sequential(const ModelOptions& options) : LayerOf(options) {}

  /// Appends a layer. If it does not fit, this throws and the model stays as it was.
  Sequential& add(const Layer& layer);
};

}  // namespace lamina
LAMINA_END_PUBLIC
