// The losses that have options. The others go by name, such as "mse" or "poisson".
#pragma once

#include <lamina/models/measure.hpp>

#include <initializer_list>
#include <vector>

namespace lamina {

/// What training minimises.
using Loss = Measure<struct LossRole>;

/// One loss for all the outputs, one for each in order, or some that name their output with `forOutput`.
class Losses {
 public:
  Losses() = default;
  template <std::convertible_to<Loss> One>
  Losses(One loss) : losses_{Loss(std::move(loss))} {}
  Losses(std::initializer_list<Loss> losses) : losses_(losses) {}
  Losses(std::vector<Loss> losses) : losses_(std::move(losses)) {}

  const std::vector<Loss>& list() const { return losses_; }

 private:
  std::vector<Loss> losses_;
};

struct CrossentropyOptions {
  bool fromLogits = false;
  double labelSmoothing = 0;
  int axis = -1;
};

struct SparseCrossentropyOptions {
  bool fromLogits = false;
  std::optional<int> ignoreClass{};
  int axis = -1;
};

struct BinaryFocalOptions {
  bool applyClassBalancing = false;
  double alpha = 0.25;
  double gamma = 2;
  bool fromLogits = false;
  double labelSmoothing = 0;
  int axis = -1;
};

struct CategoricalFocalOptions {
  double alpha = 0.25;
  double gamma = 2;
  bool fromLogits = false;
  double labelSmoothing = 0;
  int axis = -1;
};

// NOLINTBEGIN(readability-identifier-naming): these stand for Keras' classes
namespace losses {

/// For independent yes-or-no targets.
Loss BinaryCrossentropy(const CrossentropyOptions& options = {});
/// For one-hot targets.
Loss CategoricalCrossentropy(const CrossentropyOptions& options = {});
/// For targets that are class numbers.
Loss SparseCategoricalCrossentropy(const SparseCrossentropyOptions& options = {});
/// These two count the samples that are already predicted well for less.
Loss BinaryFocalCrossentropy(const BinaryFocalOptions& options = {});
Loss CategoricalFocalCrossentropy(const CategoricalFocalOptions& options = {});
/// Quadratic up to an error of `delta`, and linear beyond.
Loss Huber(double delta = 1);
/// The negative cosine of the angle between target and prediction.
Loss CosineSimilarity(int axis = -1);

}  // namespace losses
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
