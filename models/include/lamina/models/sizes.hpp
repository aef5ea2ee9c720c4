// The input sizes at which a model runs. They are found by inferring its shapes, so this needs no weights.
#pragma once

#include <lamina/models/model.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// The sizes from `minimum` to `maximum` for which `size % step` is among the `remainders`, and some `others`.
struct SizePattern {
  /// No larger size is tried, and a pattern that holds this far is taken to go on.
  static constexpr std::int64_t largestTried = 16384;

  std::int64_t minimum = 0;
  std::optional<std::int64_t> maximum{};
  std::int64_t step = 0;  ///< 0 if the sizes follow no such pattern, so that all are among the `others`
  std::vector<std::int64_t> remainders{};
  std::vector<std::int64_t> others{};

  bool contains(std::int64_t size) const;
  /// Such as "a multiple of 16".
  std::string toString() const;
};

/// `factor * ((size + shift) / divisor) + offset`, where the division rounds down.
struct SizeFormula {
  std::int64_t factor = 1;
  std::int64_t shift = 0;
  std::int64_t divisor = 1;
  std::int64_t offset = 0;

  std::int64_t operator()(std::int64_t size) const { return factor * ((size + shift) / divisor) + offset; }
  /// As Python would have it: "(height + 31) // 32".
  std::string toString(std::string_view variable) const;
};

/// An axis of an output whose size follows from that of one axis of an input.
struct OutputSize {
  std::string output{};
  int axis = 0;
  std::optional<SizeFormula> formula{};  ///< For the sizes of the pattern. Nothing if none fits
  /// The longest stretch of the input's axis that one element depends on. Nothing if that may be all of it.
  std::optional<std::int64_t> receptiveField{};
};

/// An axis of an input, other than the batch's, whose size is None.
struct FreeAxis {
  std::size_t input = 0;
  int axis = 0;
  std::string name{};  ///< "height", "width", "length", or else such as "axis 1"
  SizePattern sizes{};
  std::vector<OutputSize> outputs{};
};

/// Axes whose sizes cannot be chosen one by one.
struct TiedAxes {
  std::vector<std::size_t> axes{};  ///< Positions in `ModelSizes::axes`
  bool areEqual = false;            ///< Otherwise they depend on each other in some other way
};

/// What `findSizes` gives.
struct ModelSizes {
  std::vector<std::string> inputs{};
  std::vector<FreeAxis> axes{};
  std::vector<TiedAxes> ties{};
  /// Small shapes with which the model runs, and what they give. Empty if none were found.
  Shapes exampleInputs{};
  Shapes exampleOutputs{};
};

/// A size counts as running only if no layer's output is empty.
ModelSizes findSizes(const Model& model);

/// In plain words.
std::string formatSizes(const ModelSizes& sizes);

/// For shapes, with their batch axes, that a model does not run with: what is wrong with each size, and the nearest
/// that fit. "height must be a multiple of 16: try 96 or 112"
std::vector<std::string> suggestSizes(const ModelSizes& sizes, const Shapes& inputs);

}  // namespace lamina
LAMINA_END_PUBLIC
