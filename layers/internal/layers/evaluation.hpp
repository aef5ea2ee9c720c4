#pragma once

#include <lamina/layers/layer.hpp>

#include "core/program.hpp"
#include "layers/state.hpp"

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace lamina::detail {

/// One pass through a layer and all that it calls. The three kinds differ only in what stands for the weights.
class Evaluation {
 public:
  struct Results {
    Tensors values;
    Masks masks;  ///< One for each value
  };

  /// The version of a weight that a trace took its constant from.
  struct Dependency {
    VariablePtr variable;
    std::uint64_t version;
  };

  /// Weights are bare types, so that only shapes are computed.
  static Evaluation ofShapes() { return {Kind::Shapes, nullptr}; }
  /// Weights are their values, so that every op runs at once.
  static Evaluation eager() { return {Kind::Eager, nullptr}; }
  /// Weights are constants of the trace. If a layer draws random numbers, the trace gets one more input: their key.
  static Evaluation into(Trace& trace) { return {Kind::Traced, &trace}; }
  /// The evaluation that a call is a part of.
  static Evaluation& of(Context& context) { return *context.evaluation_; }

  /// Builds the layer if need be, and runs its `forward`. Errors name the layer. `masks` may be empty.
  Results call(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options, bool training);

  /// For a layer whose masks come from the layers inside it, in place of `computeMask`.
  static void setOutputMasks(Context& context, Masks masks) { context.outputMasks_ = std::move(masks); }
  static const ForwardOptions& argumentsOf(const Context& context) { return *context.options_; }

  /// The shapes that `forward` gives, without building the layer itself.
  static Shapes traceShapes(const Layer& layer, const Shapes& inputs);

  const std::vector<Dependency>& dependencies() const { return dependencies_; }
  const std::vector<std::pair<VariablePtr, Tensor>>& updates() const { return updates_; }
  const Tensors& losses() const { return losses_; }
  bool drawsRandomNumbers() const { return randomDraws_ > 0; }

 private:
  friend class lamina::Context;
  enum class Kind : std::uint8_t { Shapes, Eager, Traced };

  Evaluation(Kind kind, Trace* trace) : kind_(kind), trace_(trace) {}

  Results callChecked(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options,
                      bool training);
  static void prepare(const Layer& layer, const Shapes& inputs);
  Results forward(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options, bool training);
  Tensor read(const VariablePtr& variable);
  Tensor randomKey(LayerState& state);

  Kind kind_;
  Trace* trace_;
  std::unordered_map<const Variable*, Tensor> values_;
  std::vector<Dependency> dependencies_;
  std::vector<std::pair<VariablePtr, Tensor>> updates_;
  Tensors losses_;
  std::optional<Tensor> randomKey_;
  int randomDraws_ = 0;
};

/// Of Tensors or Symbols.
template <class Value>
Shapes shapesOf(const std::vector<Value>& values) {
  Shapes shapes;
  shapes.reserve(values.size());
  for (const Value& value : values) shapes.push_back(value.shape());
  return shapes;
}

/// A float32 tensor without values for each shape.
Tensors placeholders(const Shapes& shapes);

/// The one element of `outputs`. Throws ValueError, naming the layer and the `alternative` to call, if there are more.
template <class Output>
Output onlyOutput(const Layer& layer, const std::vector<Output>& outputs, std::string_view alternative) {
  if (outputs.size() != 1) {
    throw ValueError(label(layer) + " has " + std::to_string(outputs.size()) + " outputs: use " +
                     std::string(alternative) + " to get them all");
  }
  return outputs[0];
}

}  // namespace lamina::detail
