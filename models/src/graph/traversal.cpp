#include "graph/traversal.hpp"

#include <lamina/layers/core.hpp>

#include "core/fail.hpp"
#include "layers/constant.hpp"

#include <algorithm>
#include <unordered_map>

namespace lamina::detail {
namespace {

using Step = ModelGraph::Step;
using Value = ModelGraph::Value;

class Walker {
 public:
  explicit Walker(const Symbols& inputs) {
    for (const Symbol& input : inputs) {
      if (!inputs_.emplace(keyOf(input), steps_.size()).second) {
        fail<ValueError>("the output of {} is among the inputs twice", label(input.layer()));
      }
      const Symbol start = LayerAccess::call(input).inputs.empty() ? input : standIn(input);
      ModelGraph::Step& step = steps_.emplace_back();
      step.layer = LayerAccess::call(start).layer;
      step.outputs.push_back(start.type());
    }
  }

  /// Adds the steps that `output` needs, depth first and without recursion.
  Value reach(const Symbol& output) {
    enter(output);
    while (!stack_.empty()) {
      if (Frame& frame = stack_.back(); frame.next < frame.operands.size()) {
        enter(Symbol(frame.operands[frame.next++]));
      } else {
        finish(*frame.call);
        stack_.pop_back();
      }
    }
    return valueOf(output);
  }

  /// By the longest distance to an output, farthest first, and then in the order in which the walk first met them.
  /// This also gives each step its turn.
  Layers orderedLayers() {
    std::vector<std::int64_t> stepDepths(steps_.size());
    std::int64_t noticed = 0;
    const auto notice = [&](Step& step) { step.turn.second = step.turn.second != 0 ? step.turn.second : ++noticed; };
    for (std::size_t index = steps_.size(); index-- > 0;) {
      Step& step = steps_[index];
      notice(step);
      Rank& rank = ranks_.try_emplace(&LayerAccess::state(*step.layer), Rank{step.layer, -1}).first->second;
      rank.depth = std::max(rank.depth, stepDepths[index]);
      step.turn.first = -rank.depth;
      for (const Value& operand : operandsOf(step.inputs, step.arguments)) {
        notice(steps_[operand.step]);
        stepDepths[operand.step] = std::max(stepDepths[operand.step], rank.depth + 1);
      }
    }
    Layers layers;
    for (const Step& step : steps_) {
      if (ConstantLayer::valueOf(*step.layer) != nullptr) continue;
      if (!std::exchange(rankOf(step.layer).listed, true)) layers.push_back(step.layer);
    }
    std::ranges::stable_sort(layers, {}, [this](const LayerPtr& layer) {
      const Rank& rank = rankOf(layer);
      return std::pair(-rank.depth, rank.firstMet);
    });
    return layers;
  }

  std::vector<Step> takeSteps() { return std::move(steps_); }

 private:
  using Key = std::pair<const Call*, std::size_t>;

  struct Frame {
    const Call* call;
    Symbols operands;
    std::size_t next = 0;
  };

  struct Rank {
    LayerPtr layer;
    std::int64_t firstMet;
    std::int64_t depth = 0;
    bool listed = false;
  };

  static Key keyOf(const Symbol& symbol) { return {&LayerAccess::call(symbol), LayerAccess::outputIndex(symbol)}; }

  /// An input layer for a Symbol from the middle of a graph.
  static Symbol standIn(const Symbol& symbol) {
    return Input(symbol.shape().slice(1), {.batchSize = symbol.shape().front(), .dtype = symbol.dtype()});
  }

  Rank& rankOf(const LayerPtr& layer) { return ranks_.at(&LayerAccess::state(*layer)); }

  void enter(const Symbol& symbol) {
    const Call& call = LayerAccess::call(symbol);
    const auto input = inputs_.find(keyOf(symbol));
    const LayerPtr& layer = input != inputs_.end() ? steps_[input->second].layer : call.layer;
    ranks_.try_emplace(&LayerAccess::state(*layer), Rank{layer, std::ssize(ranks_)});
    if (input != inputs_.end() || finished_.contains(&call)) return;
    if (call.inputs.empty() && ConstantLayer::valueOf(*layer) == nullptr) {
      fail<ValueError>("the outputs depend on the input {}, which is not among the model's inputs",
                       quote(layer->name()));
    }
    stack_.push_back({&call, operandsOf(call.inputs, call.options)});
  }

  void finish(const Call& call) {
    const auto convert = [this](const Symbol& symbol) { return valueOf(symbol); };
    Step step{call.layer, {}, convertArguments(call.options, convert), call.outputs};
    for (const Symbol& input : call.inputs) step.inputs.push_back(valueOf(input));
    finished_.emplace(&call, steps_.size());
    steps_.push_back(std::move(step));
  }

  Value valueOf(const Symbol& symbol) const {
    const Key key = keyOf(symbol);
    if (const auto input = inputs_.find(key); input != inputs_.end()) return {input->second, 0};
    return {finished_.at(key.first), key.second};
  }

  std::map<Key, std::size_t> inputs_;
  std::unordered_map<const Call*, std::size_t> finished_;
  std::unordered_map<const LayerState*, Rank> ranks_;
  std::vector<Frame> stack_;
  std::vector<Step> steps_;
};

}  // namespace

Traversal traverse(const Symbols& inputs, const Symbols& outputs) {
  Walker walker(inputs);
  Traversal traversal;
  for (const Symbol& output : outputs) traversal.outputs.push_back(walker.reach(output));
  traversal.layers = walker.orderedLayers();
  traversal.steps = walker.takeSteps();
  return traversal;
}

}  // namespace lamina::detail
