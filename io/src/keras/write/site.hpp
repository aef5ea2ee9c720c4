#pragma once

#include <lamina/core/ops.hpp>
#include <lamina/layers.hpp>

#include "keras/write/exporter.hpp"
#include "layers/argument.hpp"

namespace lamina::detail {

/// One call that is being exported, with the means to build what stands in for it.
class Site {
 public:
  /// Which of the original's weights each of a stand-in's is.
  using WeightNames = std::map<std::string, std::string>;

  Site(Exporter& exporter, const Layer& original, Symbols operands, CallOptions arguments, Surroundings around);

  const Symbol& x() const { return inputs[0]; }
  bool is(std::string_view name) const { return className == name; }
  Exporter& exporter() const { return *exporter_; }

  /// Calls a new layer without weights.
  Symbol call(const Layer& fresh, const Symbols& operands, const CallOptions& arguments = {}) const;
  /// Applies the original's activation. That must wait until x has its final size, since it may work along an axis.
  Symbol activate(const Symbol& x) const;
  /// Calls a new layer that takes over some of the original's weights.
  Symbol callWithWeights(const Layer& fresh, const Symbol& operand, const WeightNames& weights) const;
  /// One of the original's weights, which has a value for each position on the `axes` of x, broadcast to x's shape.
  Symbol weightLike(const Symbol& x, const std::string& weight, const std::vector<int>& axes) const;
  /// One of the original's weights as it is: the only row of an Embedding, which the integer `zero` looks up.
  Symbol weightAt(const Symbol& zero, const std::string& weight) const;
  /// Makes an op node. The `operands` fill those of its parameters that are not given.
  Symbol op(std::string_view name, const Symbols& operands, NamedArguments arguments = {}) const;
  /// A functional model with one call in it, for `operands`.
  Model enclose(const Symbols& operands, const std::function<Symbols(const Symbols&)>& body) const;

  /// The original with some other options, and the same weights.
  LayerPtr variant(const Config& changes) const;
  bool hasVariant() const { return hasVariant_; }

  /// Exports a call of a variant, which may need more rewriting.
  Symbols callVariant(const Config& changes, const Symbols& operands, const CallOptions& arguments = {}) const;

  const Layer& layer;
  std::string className;  ///< Empty for a layer that is not built in
  Config config;
  Symbols inputs;
  CallOptions options;
  Surroundings surroundings;

 private:
  Exporter* exporter_;
  mutable bool hasVariant_ = false;
};

}  // namespace lamina::detail
