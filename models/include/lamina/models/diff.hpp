// How two models differ.
#pragma once

#include <lamina/models/model.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// One way in which the second model is not the first.
struct Difference {
  enum class Kind : std::uint8_t { Removed, Added, Name, Class, Option, Inbound, Shape, Weight, Endpoints };

  Kind kind{};
  std::string layer{};  ///< Its path in the first model, or in the second if it was added. Empty for the model itself
  std::string item{};   ///< Which option or weight, if any
  std::string description{};
};

/// Such as "option".
std::string_view toString(Difference::Kind kind);

/// The first layer, in the order in which the first model runs, whose outputs are not those of its counterpart.
struct Divergence {
  std::string layer{};
  /// The largest difference over the largest magnitude, in one sample. Infinite for other shapes, other strings, or
  /// a NaN on one side.
  double error = 0;
};

struct DiffOptions {
  bool compareWeights = true;
  Tensors inputs{};                                        ///< To run both models on
  double tolerance = 1e-4;                                 ///< For `Divergence::error`. Weights are compared exactly
  int threads = 0;                                         ///< 0 means one for each core
  ComputePrecision precision = ComputePrecision::Float32;  ///< At which the second model runs
};

/// What `diff` gives. There is a divergence only if it was given inputs.
struct ModelDiff {
  std::vector<Difference> differences{};
  std::optional<Divergence> divergence{};
  std::vector<Divergence> errors{};  ///< With a `precision`, every layer's, in the order in which they run
};

/// Layers are paired by name. Those left over are paired in order within their class, since Keras numbers unnamed
/// layers anew in each program.
ModelDiff diff(const Model& first, const Model& second, const DiffOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC
