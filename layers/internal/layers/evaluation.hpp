#pragma once

#include <lamina/layers/layer.hpp>

#include "core/fail.hpp"
#include "layers/carried_states.hpp"
#include "layers/random_draws.hpp"
#include "layers/state.hpp"
#include "layers/text_lengths.hpp"
#include "layers/weight_view.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace lamina::detail {

class Decoding;

/// What layers add to a model's own losses and metrics. Training minimises the sum of a loss' elements, and reports
/// their mean, as it does a metric's.
struct AddedMeasures {
  Tensors losses;
  std::vector<std::pair<std::string, Tensor>> metrics;
};

/// One pass through a layer and all that it calls. It makes the calls, and has a part for each thing that they share.
class Evaluation {
 public:
  /// Weights are bare types, so that only shapes are computed.
  static Evaluation ofShapes() { return {Kind::Shapes, nullptr}; }
  /// Weights are their values, so that every op runs at once.
  static Evaluation eager() { return {Kind::Eager, nullptr}; }
  /// Weights are constants of the trace. With `keepsState`, the states of stateful layers are inputs of it.
  static Evaluation into(Trace& trace, bool keepsState) {
    return {keepsState ? Kind::TracedWithState : Kind::Traced, &trace};
  }
  /// A trace with state for `fit` and `evaluate`, in which activity regularizers count and updates take effect.
  static Evaluation withLosses(Trace& trace) { return {Kind::TracedWithLosses, &trace}; }

  /// The evaluation that a call is a part of.
  static Evaluation& of(Context& context) { return *context.evaluation_; }

  /// Builds the layer if need be, and runs its `forward`. Errors name the layer. `masks` may be empty.
  MaskedTensors call(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options,
                     bool training);
  /// Builds a layer inside the one that has the `outer` context, and gives a context for its methods other than
  /// `forward`.
  static Context enter(Context& outer, const Layer& layer, const Shapes& inputs);
  /// The shapes that `forward` gives, without building the layer itself.
  static Shapes traceShapes(const Layer& layer, const Shapes& inputs);

  static const CallQuirks& quirksOf(const Context& context) { return context.options_->quirks; }
  /// For a layer whose masks come from the layers inside it, in place of `computeMask`.
  static void setOutputMasks(Context& context, Masks masks) { context.outputMasks_ = std::move(masks); }
  static void leaveOnInputs(Context& context, std::map<std::size_t, Mask> masks) {
    context.leftOnInputs_ = std::move(masks);
  }

  bool computesValues() const { return kind_ != Kind::Shapes; }
  /// Allocates nothing while only shapes are computed.
  Tensor zeros(const Shape& shape) const;

  WeightView weights;
  CarriedStates states;
  RandomDraws draws;
  TextLengths textLengths;
  AddedMeasures measures;
  Decoding* decoding = nullptr;          ///< Set while text is generated
  std::vector<StatePartPtr> guestParts;  ///< Of the layers that a loss or a TrainStep has called
  /// If set, it runs in place of any model's graph, which shows what a subclass does around that.
  std::function<Tensors(const Tensors& inputs)> graphStandIn;

 private:
  enum class Kind : std::uint8_t { Shapes, Eager, Traced, TracedWithState, TracedWithLosses };

  Evaluation(Kind kind, Trace* trace);

  MaskedTensors callChecked(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options,
                            bool training);
  static void buildInnerLayers(const Layer& layer, const Tensors& inputs, const ForwardOptions& options);
  MaskedTensors forward(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options,
                        bool training);
  Context contextFor(const Layer& layer, const ForwardOptions& options, bool training);
  void addActivityLosses(const Layer& layer, const Tensors& outputs);

  Kind kind_;
  Trace* trace_;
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
