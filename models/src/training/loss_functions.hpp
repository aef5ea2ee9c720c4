#pragma once

#include <lamina/layers/context.hpp>
#include <lamina/models/losses.hpp>

#include "training/option_reader.hpp"

#include <functional>
#include <optional>
#include <string>

namespace lamina::detail {

/// What comparing a batch of targets and predictions gives, before any weights.
struct Scores {
  Scores(Tensor scores) : values(std::move(scores)) {}

  Tensor values;
  Mask mask;                             ///< False where the label says to ignore the sample
  std::optional<Tensor> labelsAreValid;  ///< A boolean scalar, where the targets are class numbers
};

using Scorer = std::function<Scores(const Tensor& target, const Tensor& prediction)>;

/// In snake case and in full: "MeanSquaredError" and "mse" are both "mean_squared_error".
std::string canonicalName(const std::string& name);

/// One of Keras' losses, by its canonical name. Null if there is none.
Scorer findLossFunction(const std::string& name, OptionReader& options);

std::vector<std::string> lossNames();

/// Throws ValueError if there is none.
Scorer scorerOf(const Loss& loss, OptionReader& options);

/// With zeros where they are masked. Labels that are not valid throw ValueError or, in a trace, make all of them NaN.
Tensor valuesOf(const Scores& scores);

/// Gives a function float32 tensors of one shape: it adds or drops a last axis of size 1, and refuses other targets.
Scorer onEqualShapes(std::function<Tensor(const Tensor& target, const Tensor& prediction)> function);

/// A user's function, which may take targets of any shape.
Scorer onAlignedRanks(std::function<Tensor(const Tensor& target, const Tensor& prediction)> function);

/// How Keras takes the targets of "accuracy" and "crossentropy", by their shapes.
enum class Labelling : std::uint8_t { Binary, Sparse, OneHot };
Labelling labellingOf(const Tensor& target, const Tensor& prediction);

/// Class numbers as int64, shaped like the predictions without their last axis. One that cannot be an id is no class.
Tensor labelsFor(const Tensor& target, const Tensor& prediction);
Tensor areClasses(const Tensor& labels, const Tensor& prediction);

/// Lines sample weights or a mask up with the first axes of the values that they weigh.
Tensor alignWeights(Tensor weights, const Shape& values);

}  // namespace lamina::detail
