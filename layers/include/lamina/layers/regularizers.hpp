// Penalties and constraints on weights, which apply in training.
#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/tensor.hpp>

#include <concepts>
#include <functional>
#include <string>
#include <utility>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// A class name and its config, as Keras saves them. `Role` keeps regularizers and constraints apart.
template <class Role>
class WeightRule {
 public:
  /// Gives a scalar penalty or, for a constraint, the new weight. It is traced, as a layer's `forward` is.
  using Function = std::function<Tensor(const Tensor& weight)>;

  /// No rule.
  WeightRule() = default;
  WeightRule(std::string className, Config config) : className_(std::move(className)), config_(std::move(config)) {}

  /// One of your own. A file cannot hold it, and so has none in its place.
  template <std::invocable<const Tensor&> Callable>
  WeightRule(Callable function) : className_("custom"), function_(std::move(function)) {}

  explicit operator bool() const { return !className_.empty(); }
  const std::string& className() const { return className_; }
  const Config& config() const { return config_; }
  const Function& function() const { return function_; }

 private:
  std::string className_;
  Config config_;
  Function function_;
};

using Regularizer = WeightRule<struct RegularizerRole>;
using Constraint = WeightRule<struct ConstraintRole>;

// NOLINTBEGIN(readability-identifier-naming): these stand for Keras' classes
namespace regularizers {

/// Factors on the sum of the magnitudes, of the squares, or both.
inline Regularizer L1(float l1 = 0.01F) { return {"L1", {{"l1", l1}}}; }
inline Regularizer L2(float l2 = 0.01F) { return {"L2", {{"l2", l2}}}; }
inline Regularizer L1L2(float l1 = 0, float l2 = 0) { return {"L1L2", {{"l1", l1}, {"l2", l2}}}; }

}  // namespace regularizers

namespace constraints {

/// After each update, negative elements become 0.
inline Constraint NonNeg() { return {"NonNeg", {}}; }
/// These three rescale the lengths along `axes`.
inline Constraint UnitNorm(const std::vector<int>& axes = {0}) { return {"UnitNorm", {{"axis", axes}}}; }
inline Constraint MaxNorm(float maxValue = 2, const std::vector<int>& axes = {0}) {
  return {"MaxNorm", {{"max_value", maxValue}, {"axis", axes}}};
}
inline Constraint MinMaxNorm(float minValue = 0, float maxValue = 1, float rate = 1,
                             const std::vector<int>& axes = {0}) {
  return {"MinMaxNorm", {{"min_value", minValue}, {"max_value", maxValue}, {"rate", rate}, {"axis", axes}}};
}

}  // namespace constraints
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
LAMINA_END_PUBLIC
