// The axis of the steps is followed through the model's shapes. Only recurrent layers may look from one step to
// another.
#include "inference/streaming.hpp"

#include <lamina/layers/recurrent.hpp>

#include "core/fail.hpp"
#include "core/outline.hpp"
#include "core/tensor_access.hpp"
#include "models/model_graph.hpp"
#include "models/subclasses.hpp"

#include <algorithm>
#include <set>

namespace lamina::detail {
namespace {

/// The axis along which a value has the steps. Nothing for one that sums them up, as a last state does.
using StepAxis = std::optional<int>;

class StepFollower {
 public:
  StepFollower() { evaluation_.states.isStreaming = true; }

  /// Stands for a value that depends on the sequence. The others are bare types.
  Tensor mark(const TensorType& type, StepAxis axis) {
    axes_.push_back(axis);
    return marks_.input(type);
  }

  ModelGraph::Caller caller() {
    return [this](const ModelGraph::StepCall& call) {
      return asGraph(*call.step->layer) != nullptr ? call.enter(caller()) : follow(call);
    };
  }

 private:
  static bool isMarked(const Tensor& value) { return TensorAccess::graph(value) != nullptr; }
  StepAxis axisOf(const Tensor& value) const { return isMarked(value) ? axes_[TensorAccess::node(value)] : StepAxis(); }

  static Tensor bare(const Tensor& value) { return value.hasValues() ? value : TensorAccess::abstract(value.type()); }

  MaskedTensors follow(const ModelGraph::StepCall& call) {
    const Tensors& operands = call.operands.values;
    Outline outline;
    std::vector<std::pair<Tensor, int>> sequences;
    ModelGraph::StepCall own{call.graph, call.step, {}, convertArguments(call.options, bare), call.training};
    for (const Tensor& value : operands) {
      const StepAxis axis = axisOf(value);
      own.operands.values.push_back(axis ? sequences.emplace_back(outline.input(value.type()), *axis).first
                                         : bare(value));
    }
    Tensors outputs = own.make(evaluation_).values;

    const Layer& layer = *call.step->layer;
    const auto marked = static_cast<std::size_t>(std::ranges::count_if(operands, isMarked));
    const bool isRecurrent = dynamic_cast<const Recurrent*>(&layer) != nullptr;
    if (isRecurrent) checkRecurrence(layer, operands[0]);
    for (Tensor& output : outputs) {
      StepAxis axis;
      if (isRecurrent) {
        if (&output == outputs.data() && layer.config().get<bool>("return_sequences")) axis = 1;
      } else if (!sequences.empty()) {
        axis = goesStepByStep(layer, sequences[0], output) ? 1 : outline.axisKeepingPositions(sequences, output);
        if (!axis || sequences.size() != marked) refuse(layer, "it may mix the steps, or tell them by their place");
      }
      output = marked > 0 && !output.hasValues() ? mark(output.type(), axis) : bare(output);
    }
    Masks none(outputs.size());
    return {std::move(outputs), std::move(none)};
  }

  [[noreturn]] static void refuse(const Layer& layer, std::string_view reason) {
    fail<ValueError>("{}: {}, so it cannot take a sequence in pieces", label(layer), reason);
  }

  void checkRecurrence(const Layer& layer, const Tensor& sequence) {
    const Config config = layer.config();
    if (axisOf(sequence) != 1 || config.get("time_major", false))
      refuse(layer, "it does not run along the input's steps");
    if (config.get<bool>("stateful") && !statefulLayers_.insert(&LayerAccess::state(layer)).second) {
      refuse(layer, "its second call goes on from where its first ends");
    }
  }

  /// For the layers whose ops do not show it.
  static bool goesStepByStep(const Layer& layer, const std::pair<Tensor, int>& sequence, const Tensor& output) {
    const std::string kind = layer.className();
    if (sequence.second != 1 || output.shape().slice(0, 2) != sequence.first.shape().slice(0, 2)) return false;
    if (kind != "StringLookup" && kind != "IntegerLookup" && kind != "CategoryEncoding")
      return kind == "TimeDistributed";
    const auto mode = layer.config().get<std::string>("output_mode");
    return mode == "int" || mode == "one_hot";
  }

  std::set<const LayerState*> statefulLayers_;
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

  checkIsGraph(model, "tell that it takes a sequence in pieces");
  StepFollower follower;
  Tensors inputs;
  for (const auto& [shape, dtype] : pieces) {
    inputs.push_back(isSequence[inputs.size()] ? follower.mark({shape.with(1, steps), dtype}, 1)
                                               : TensorAccess::abstract({shape, dtype}));
  }
  withContext(fmt::format("a stateful Session, checked with {} steps", steps),
              [&] { ModelGraph::of(model).run(inputs, {}, false, follower.caller()); });
}

}  // namespace lamina::detail
