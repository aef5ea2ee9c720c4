// The losses that have options. The others go by name, such as "mse" or "poisson".
#pragma once

#include <lamina/models/measure.hpp>

#include <initializer_list>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What training minimises.
using Loss = Measure<struct LossRole>;

template <>
Tensor Loss::operator()(const Tensor& target, const Tensor& prediction) const;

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

struct TverskyOptions {
  double alpha = 0.5;       ///< As in Keras, it weighs the targets that are missed
  double beta = 0.5;        ///< And this the predictions that have no target
  std::vector<int> axes{};  ///< By default all, with the batch
};

struct CircleOptions {
  double gamma = 80;
  double margin = 0.4;
  bool removeDiagonal = true;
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
/// These two measure how little two regions overlap, over some axes or by default over all.
Loss Dice(const std::vector<int>& axes = {});
Loss Tversky(const TverskyOptions& options = {});
/// For logits of (samples, steps, classes), and targets of (samples, length) that end in zeros. Class 0 is the blank.
Loss CTC();
/// Draws together the embeddings of a batch that have the same label. They must have a length of 1.
Loss Circle(const CircleOptions& options = {});
/// For class numbers of which some are wrong. It goes from crossentropy to the absolute error as q goes from 0 to 1.
Loss CategoricalGeneralizedCrossEntropy(double q = 0.5);

}  // namespace losses
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
LAMINA_END_PUBLIC
