#pragma once

#include <lamina/layers/layer.hpp>

#include "core/fail.hpp"
#include "core/program.hpp"
#include "layers/state.hpp"

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace lamina::detail {

/// One pass through a layer and all that it calls. The kinds differ mostly in what stands for the weights.
class Evaluation {
 public:
  using Results = MaskedTensors;

  /// What a stateful layer keeps between the runs of a Session: adjacent inputs of the trace, and their next values.
  struct CarriedState {
    const LayerState* owner;
    std::size_t firstInput;
    Tensors values;
  };

  /// The version of a weight or a vocabulary that a trace took its constant from.
  struct Dependency {
    std::weak_ptr<const StatePart> part;  // weak, so that a Session does not keep the unpacked weights alive
    std::uint64_t version;
  };

  /// Weights are bare types, so that only shapes are computed.
  static Evaluation ofShapes() { return {Kind::Shapes, nullptr}; }
  /// Weights are their values, so that every op runs at once.
  static Evaluation eager() { return {Kind::Eager, nullptr}; }
  /// Weights are constants of the trace. If a layer draws random numbers, the trace gets one more input: their key.
  /// With `keepsState`, so does each state of a stateful layer.
  static Evaluation into(Trace& trace, bool keepsState) {
    return {keepsState ? Kind::TracedWithState : Kind::Traced, &trace};
  }
  /// A trace with state for `fit` and `evaluate`, in which activity regularizers count and updates take effect.
  static Evaluation withLosses(Trace& trace) { return {Kind::TracedWithLosses, &trace}; }
  /// The evaluation that a call is a part of.
  static Evaluation& of(Context& context) { return *context.evaluation_; }
  static const CallQuirks& quirksOf(const Context& context) { return context.options_->quirks; }

  /// Builds the layer if need be, and runs its `forward`. Errors name the layer. `masks` may be empty.
  Results call(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options, bool training);

  /// Builds a layer inside the one that has the `outer` context, and gives a context for its methods other than
  /// `forward`.
  static Context enter(Context& outer, const Layer& layer, const Shapes& inputs);

  /// Declares a variable of another layer as one's own too.
  static void share(const VariablePtr& variable, Builder& builder) { builder.state_->variables.push_back(variable); }
  /// Lets an input of the trace stand for a variable, in place of a constant.
  void bind(const VariablePtr& variable, const Tensor& input) { values_[variable] = input; }
  Tensor read(const VariablePtr& variable);
  /// Updates a variable, and lets the rest of this evaluation read the new value.
  void replace(const VariablePtr& variable, const Tensor& value);
  /// Makes what is compiled from this evaluation stale when the part changes.
  void dependOn(const StatePartPtr& part) { dependencies_.push_back({part, part->version()}); }

  /// For a text layer whose output is as long as its longest text, which it has `measured` if it has the strings. A
  /// trace has none, so it takes the lengths that an evaluation of shapes found, in order.
  Dim settleTextLength(Dim measured);
  const std::vector<Dim>& textLengths() const { return textLengths_; }
  void expectTextLengths(std::vector<Dim> lengths) { expectedTextLengths_ = std::move(lengths); }

  bool computesValues() const { return kind_ != Kind::Shapes; }
  /// Allocates nothing while only shapes are computed.
  Tensor zeros(const Shape& shape) const;

  /// Whether recurrent layers keep their state even if they are not stateful. Setting it gives the old value.
  bool isStreaming() const { return isStreaming_; }
  bool setStreaming(bool streams) { return std::exchange(isStreaming_, streams); }

  /// State as the last run left it, to be replaced with that for the next. Outside a Session it starts as zeros. A
  /// stateful layer's second call goes on from its first, and any other call has a state of its own.
  Tensors& stateOf(const Layer* stateful, const Shapes& shapes);
  const std::list<CarriedState>& carriedStates() const { return carriedStates_; }
  /// Whether those are inputs of the trace.
  bool carriesState() const { return kind_ >= Kind::TracedWithState; }

  /// For a layer whose masks come from the layers inside it, in place of `computeMask`.
  static void setOutputMasks(Context& context, Masks masks) { context.outputMasks_ = std::move(masks); }
  static void leaveOnInputs(Context& context, std::map<std::size_t, Mask> masks) {
    context.leftOnInputs_ = std::move(masks);
  }

  /// If set, it runs in place of any model's graph, which shows what a subclass does around that.
  std::function<Tensors(const Tensors& inputs)> graphStandIn;

  /// The shapes that `forward` gives, without building the layer itself.
  static Shapes traceShapes(const Layer& layer, const Shapes& inputs);

  const std::vector<Dependency>& dependencies() const { return dependencies_; }
  const std::vector<std::pair<VariablePtr, Tensor>>& updates() const { return updates_; }

  /// Training minimises the sum of a loss' elements, and reports their mean, as it does a metric's.
  void addLoss(const Tensor& loss) { losses_.push_back(loss); }
  void addMetric(std::string name, const Tensor& values) { metrics_.emplace_back(std::move(name), values); }
  const Tensors& losses() const { return losses_; }
  const std::vector<std::pair<std::string, Tensor>>& metrics() const { return metrics_; }
  /// Which input of the trace is the key, if any.
  std::optional<std::size_t> randomKeyInput() const { return randomKeyInput_; }

 private:
  friend class lamina::Context;
  enum class Kind : std::uint8_t { Shapes, Eager, Traced, TracedWithState, TracedWithLosses };

  Evaluation(Kind kind, Trace* trace) : kind_(kind), trace_(trace) {}

  Results callChecked(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options,
                      bool training);
  static void prepare(const Layer& layer, const Shapes& inputs);
  static void buildInnerLayers(const Layer& layer, const Tensors& inputs, const ForwardOptions& options);
  Results forward(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options, bool training);
  Context contextFor(const Layer& layer, const ForwardOptions& options, bool training);
  void show(const VariablePtr& variable, const Tensor& value);
  void addActivityLosses(const Layer& layer, const Tensors& outputs);
  Tensor randomKey(LayerState& state);

  Kind kind_;
  Trace* trace_;
  std::unordered_map<VariablePtr, Tensor> values_;
  std::vector<Dependency> dependencies_;
  std::vector<std::pair<VariablePtr, Tensor>> updates_;
  std::size_t shownUpdates_ = 0;
  Tensors losses_;
  std::vector<std::pair<std::string, Tensor>> metrics_;
  std::optional<Tensor> randomKey_;
  std::optional<std::size_t> randomKeyInput_;
  int randomDraws_ = 0;
  std::list<CarriedState> carriedStates_;
  bool isStreaming_ = false;
  std::vector<Dim> textLengths_;
  std::vector<Dim> expectedTextLengths_;
};

/// Of Tensors or Symbols.
template <class Value>
Shapes shapesOf(const std::vector<Value>& values) {
  Shapes shapes;
  shapes.reserve(values.size());
  for (const Value& value : values) shapes.push_back(value.shape());
  return shapes;
}

/// The masks that a call works with: those that it names, and otherwise those that came with its inputs.
Masks effectiveMasks(Masks own, const ForwardOptions& options);

/// A float32 tensor without values for each shape.
Tensors placeholders(const Shapes& shapes);

/// The one element of `values`. Throws ValueError, naming the layer and the `alternative` to call, if there are more.
template <class Value>
Value onlyOne(const Layer& layer, const std::vector<Value>& values, std::string_view noun,
              std::string_view alternative) {
  if (values.size() != 1) {
    fail<ValueError>("{} has {}: use {} to get them all", label(layer), countOf(values.size(), noun), alternative);
  }
  return values[0];
}

template <class Value>
Value onlyInput(const Layer& layer, const std::vector<Value>& inputs, std::string_view alternative) {
  return onlyOne(layer, inputs, "input", alternative);
}

template <class Value>
Value onlyOutput(const Layer& layer, const std::vector<Value>& outputs, std::string_view alternative) {
  return onlyOne(layer, outputs, "output", alternative);
}

}  // namespace lamina::detail
