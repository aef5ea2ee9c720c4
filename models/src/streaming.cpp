// The axis of the steps is followed through the model's shapes. Only recurrent layers may look from one step to
// another.
#include "streaming.hpp"

#include <lamina/layers/recurrent.hpp>

#include "core/fail.hpp"
#include "core/outline.hpp"
#include "core/tensor_access.hpp"
#include "models/model_graph.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// The axis along which a value has the steps. Nothing for one that sums them up, as a last state does.
using StepAxis = std::optional<int>;

class StepFollower {
 public:
  StepFollower() { evaluation_.setStreaming(true); }

  /// Stands for a value that depends on the sequence. The others are bare types.
  Tensor mark(const TensorType& type, StepAxis axis) {
    axes_.push_back(axis);
    return marks_.input(type);
  }

  ModelGraph::Caller caller() {
    return [this](const ModelGraph::StepCall& call) {
      return dynamic_cast<const Model*>(call.step->layer.get()) != nullptr ? call.enter(caller()) : follow(call);
    };
  }

 private:
  static bool isMarked(const Tensor& value) { return TensorAccess::graph(value) != nullptr; }
  StepAxis axisOf(const Tensor& value) const { return isMarked(value) ? axes_[TensorAccess::node(value)] : StepAxis(); }

  MaskedTensors follow(const ModelGraph::StepCall& call) {
    const Tensors& operands = call.operands.values;
    Outline outline;
    const auto outlined = [&](const Tensor& value) {
      return axisOf(value) ? outline.input(value.type()) : bare(value);
    };
    ModelGraph::StepCall own{call.graph, call.step, {}, convertArguments(call.options, bare), call.training};
    std::ranges::transform(operands, std::back_inserter(own.operands.values), outlined);
    Tensors outputs = own.make(evaluation_).values;

    const Layer& layer = *call.step->layer;
    for (Tensor& output : outputs) {
      const StepAxis axis = withContext(label(layer), [&] {
        return dynamic_cast<const Recurrent*>(&layer) != nullptr
                   ? afterRecurrence(layer, operands[0], &output == outputs.data())
                   : afterOther(layer, operands, own.operands.values, outline, output);
      });
      const bool depends = std::ranges::any_of(operands, isMarked) && !output.hasValues();
      output = depends ? mark(output.type(), axis) : bare(output);
    }
    Masks none(outputs.size());
    return {std::move(outputs), std::move(none)};
  }

  static Tensor bare(const Tensor& value) { return value.hasValues() ? value : TensorAccess::abstract(value.type()); }

  StepAxis afterRecurrence(const Layer& layer, const Tensor& sequence, bool isFirstOutput) const {
    const Config config = layer.config();
    if (axisOf(sequence) != 1 || config.get("time_major", false) || config.get("go_backwards", false)) {
      throw ValueError("it does not go forwards along the input's steps, so it cannot take them in pieces");
    }
    return isFirstOutput && config.get<bool>("return_sequences") ? 1 : StepAxis();
  }

  StepAxis afterOther(const Layer& layer, const Tensors& operands, const Tensors& outlined, const Outline& outline,
                      const Tensor& output) const {
    if (std::ranges::none_of(operands, [this](const Tensor& value) { return axisOf(value).has_value(); })) return {};
    if (layer.className() == "TimeDistributed" && axisOf(operands[0]) == 1) return 1;
    StepAxis kept;
    for (std::size_t index = 0; index < operands.size(); ++index) {
      if (!isMarked(operands[index])) continue;
      const StepAxis from = axisOf(operands[index]);
      const StepAxis to = from ? outline.axisKeepingPositions(outlined[index], *from, output) : from;
      if (!to || kept.value_or(*to) != to) {
        throw ValueError("it mixes the steps of the sequence, so it cannot take them in pieces");
      }
      kept = to;
    }
    return kept;
  }

  Evaluation evaluation_ = Evaluation::ofShapes();
  Outline marks_;
  std::vector<StepAxis> axes_;  // by the node in `marks_`
};

Dim stepsOf(const Shape& shape) { return shape.rank() > 1 ? shape[1] : 0; }

}  // namespace

void checkStreams(const Model& model, const std::vector<TensorType>& pieces) {
  // The sequences are the inputs that come in pieces of another length than the model's. They are tried at a third
  // length, at which a weight for each step cannot broadcast by chance.
  std::vector<bool> isSequence;
  std::int64_t steps = 0;
  for (const Symbol& input : model.inputs()) {
    const Dim piece = stepsOf(pieces[isSequence.size()].shape);
    const Dim whole = stepsOf(input.shape());
    isSequence.push_back(piece != 0 && piece != whole);
    if (isSequence.back()) steps = std::max(steps, (piece + whole.valueOr(0) + 64).value());
  }
  if (steps == 0) {  // the pieces are as long as the model's own sequences
    steps = stepsOf(pieces[0].shape).value();
    for (std::size_t index = 0; index < pieces.size(); ++index)
      isSequence[index] = stepsOf(pieces[index].shape) == steps;
  }
  if (steps < 2) return;

  StepFollower follower;
  Tensors inputs;
  for (const auto& [shape, dtype] : pieces) {
    inputs.push_back(isSequence[inputs.size()] ? follower.mark({shape.with(1, steps), dtype}, 1)
                                               : TensorAccess::abstract({shape, dtype}));
  }
  withContext("a stateful Session", [&] { ModelGraph::of(model).run(inputs, {}, false, follower.caller()); });
}

}  // namespace lamina::detail
