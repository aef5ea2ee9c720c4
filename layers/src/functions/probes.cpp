#include "functions/probes.hpp"

#include "core/fail.hpp"
#include "core/transcript.hpp"
#include "layers/step_budget.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <set>

namespace lamina::detail {
namespace {

/// So many sizes in a row have every remainder, for any stride up to that.
constexpr int probeCount = 16;
/// For functions that need multiples of something.
constexpr std::array commonFactors{1, 2, 4, 8, 16, 32, 60, 56};

struct FreeAxis {
  std::size_t input;
  int axis;
};

/// The axes whose size is None, in groups whose sizes the function needs to be equal.
using Ties = std::vector<std::vector<FreeAxis>>;

class Prober {
 public:
  Prober(const TensorsFunction& function, TensorTypes inputs) : function_(&function), inputs_(std::move(inputs)) {}

  std::vector<Graph> run() {
    const Ties ties = findTies();
    if (ties.empty()) return {transcribe(inputs_, *function_)};
    for (const int factor : commonFactors) {
      std::vector<Graph> graphs;
      for (int probe = 0; probe <= probeCount; ++probe) {
        if (std::optional<Graph> graph = attempt(ties, factor, probe)) graphs.push_back(std::move(*graph));
      }
      if (graphs.size() >= probeCount / 2) return graphs;
    }
    std::rethrow_exception(firstError_);
  }

 private:
  /// The groups take the small sizes in different orders. One last probe has large ones, but a small batch.
  static std::int64_t sizeOf(const Ties& ties, std::size_t group, int factor, int probe) {
    const auto isBatch = [](const std::vector<FreeAxis>& axes) {
      return std::ranges::count(axes, 0, &FreeAxis::axis) == std::ssize(axes);
    };
    const auto number = static_cast<std::int64_t>(group);
    const std::int64_t small = 2 + (probe * (2 * number + 1) + number * (number + 3) / 2) % probeCount;
    const auto others = std::ssize(ties) - std::ranges::count_if(ties, isBatch);
    if (isBatch(ties[group]) && others > 0) return small;
    return factor * (probe < probeCount ? small : (others > 2 ? 40 : 600) / factor + 1 + number);
  }

  std::optional<Graph> attempt(const Ties& ties, int factor, int probe) {
    TensorTypes types = inputs_;
    for (std::size_t group = 0; group < ties.size(); ++group) {
      for (const auto [input, axis] : ties[group]) types[input].shape[axis] = sizeOf(ties, group, factor, probe);
    }
    try {
      return transcribe(types, *function_);
    } catch (const LimitError&) {
      if (probe < probeCount) throw;
      return std::nullopt;  // the small sizes are enough
    } catch (const Error&) {
      if (!firstError_) firstError_ = std::current_exception();
      return std::nullopt;
    }
  }

  bool allows(const Ties& ties) {
    const auto works = [&](int factor) { return attempt(ties, factor, 0) && attempt(ties, factor, 2); };
    return std::ranges::any_of(commonFactors, works);
  }

  /// From one group of all, it splits off whatever can be.
  Ties findTies() {
    std::vector<FreeAxis> all;
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      for (int axis = 0; axis < inputs_[input].shape.rank(); ++axis) {
        if (!inputs_[input].shape[axis].isKnown()) all.push_back({input, axis});
      }
    }
    Ties ties;
    if (!all.empty()) ties.push_back(all);
    for (int axis = 0; axis < Shape::maxRank; ++axis) splitOff(ties, [=](FreeAxis free) { return free.axis == axis; });
    for (const FreeAxis one : all) {
      for (const FreeAxis other : all) {
        if (other.input < one.input || (other.axis == 0 && one.axis == 0 && all.size() > 8)) continue;
        splitOff(ties, [&](FreeAxis free) { return isSame(free, one) || isSame(free, other); });
      }
    }
    return ties;
  }

  static bool isSame(FreeAxis left, FreeAxis right) { return left.input == right.input && left.axis == right.axis; }

  void splitOff(Ties& ties, const std::function<bool(FreeAxis)>& leaves) {
    for (std::size_t group = 0; group < ties.size(); ++group) {
      Ties looser = ties;
      looser.emplace_back();
      std::ranges::copy_if(ties[group], std::back_inserter(looser.back()), leaves);
      std::erase_if(looser[group], leaves);
      if (!looser[group].empty() && !looser.back().empty() && allows(looser)) ties = std::move(looser);
    }
  }

  const TensorsFunction* function_;
  TensorTypes inputs_;
  std::exception_ptr firstError_;
  StepBudget budget_;
};

/// All of a graph but its sizes and attributes.
std::vector<std::int64_t> wiringOf(const Graph& graph) {
  std::vector<std::int64_t> wiring(graph.outputs().begin(), graph.outputs().end());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    wiring.insert(wiring.end(), {-1, static_cast<std::int64_t>(node.op.index()), node.type.shape.rank(),
                                 static_cast<std::int64_t>(node.type.dtype)});
    wiring.insert(wiring.end(), node.operands.begin(), node.operands.end());
  }
  return wiring;
}

}  // namespace

Probes::Probes(const TensorsFunction& function, const TensorTypes& inputs) : graphs_(Prober(function, inputs).run()) {}

TensorTypes Probes::outputTypes() const {
  TensorTypes types = graphs_[0].typesOf(graphs_[0].outputs());
  for (const Graph& graph : graphs_) {
    const TensorTypes own = graph.typesOf(graph.outputs());
    for (std::size_t index = 0; index < types.size(); ++index) {
      Shape& shape = types[index].shape;
      if (own.size() != types.size() || own[index].shape.rank() != shape.rank())
        throw ShapeError("its outputs' ranks vary");
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] != own[index].shape[axis]) shape[axis] = None;
      }
    }
  }
  return types;
}

// An op is left out where it happens to change nothing, as in a resize to the size that there is. So a few graphs may
// be shorter than the one with the largest sizes.
std::vector<Graph> Probes::alikeGraphs() const {
  const auto refuse = [] { throw ValueError("its ops, or the steps of its loop, vary with a size that is None"); };
  std::vector<Graph> common;
  std::set<std::vector<std::int64_t>> wirings;
  for (const Graph& graph : graphs_) {
    // The largest graphs come last, and are slow to write out.
    wirings.insert(wiringOf(common.emplace_back(inCommonOps(graph))));
    if ((wirings.size() - 1) * 4 > graphs_.size()) refuse();
  }
  const std::vector<std::int64_t> usual = wiringOf(common.back());
  const NodeId length = common.back().size();
  std::vector<Graph> alike;
  for (Graph& graph : common) {
    if (wiringOf(graph) == usual) {
      alike.push_back(std::move(graph));
    } else if (graph.size() >= length) {
      refuse();
    }
  }
  if (alike.size() * 4 < graphs_.size() * 3) refuse();
  return alike;
}

}  // namespace lamina::detail
