#include "runtime/schedule.hpp"

#include "core/memory.hpp"
#include "runtime/arena.hpp"

#include <algorithm>
#include <set>

namespace lamina::detail {
namespace {

class Scheduler {
 public:
  Scheduler(const Graph& graph, const std::function<Needs(NodeId)>& prepare) : graph_(&graph), valueOf_(graph.size()) {
    std::int64_t inputs = 0;
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      if (node.as<op::Input>() != nullptr) {
        valueOf_[id] = addValue(node.type, Place{Place::Kind::Input, inputs++});
      } else if (node.as<op::Constant>() != nullptr) {
        valueOf_[id] = addValue(node.type, Place{Place::Kind::Constant, id});
      } else if (node.as<op::Reshape>() != nullptr) {
        valueOf_[id] = valueOf_[node.operands[0]];
      } else if (const auto* result = node.as<op::Result>()) {
        valueOf_[id] = valueOf_[node.operands[0]] + result->index;
      } else {
        addKernel(id, prepare);
      }
    }
  }

  Schedule finish(const ProgramOptions& options) {
    noteReads();
    routeOutputs(options.overwrites, options.isAllOrNothing);
    noteReads();
    Schedule schedule;
    for (std::int64_t turn = 0; turn < std::ssize(drafts_); ++turn) schedule.tasks.push_back(place(turn));
    schedule.workspaceBytes = arena_.size();
    checkMemoryBudget(schedule.workspaceBytes, purpose);
    return schedule;
  }

 private:
  static constexpr std::string_view purpose = "the model's buffers";
  using ValueId = std::size_t;

  /// The turns are places in `drafts_`, or -1 for before the first.
  struct Value {
    std::int64_t bytes;
    std::optional<Place> place;
    std::int64_t madeAt = -1;
    std::int64_t lastReadAt = -1;
  };

  struct Draft {
    NodeId node;
    std::vector<ValueId> operands{};
    std::vector<ValueId> results{};
    Needs needs{};
    bool isCopy = false;
  };

  ValueId addValue(const TensorType& type, std::optional<Place> place = {}) {
    values_.push_back({byteCount(type), place});
    return values_.size() - 1;
  }

  void addKernel(NodeId id, const std::function<Needs(NodeId)>& prepare) {
    Draft draft{id};
    for (const NodeId operand : (*graph_)[id].operands) draft.operands.push_back(valueOf_[operand]);
    for (const TensorType& type : (*graph_)[id].types()) {
      checkMemoryBudget(byteCount(type), purpose);  // before a kernel makes tables of that order
      draft.results.push_back(addValue(type));
      values_.back().madeAt = std::ssize(drafts_);
    }
    valueOf_[id] = draft.results[0];
    draft.needs = prepare(id);
    values_[valueOf_[id]].bytes = draft.needs.resultBytes.value_or(values_[valueOf_[id]].bytes);
    drafts_.push_back(std::move(draft));
  }

  void noteReads() {
    for (std::int64_t turn = 0; turn < std::ssize(drafts_); ++turn) {
      for (const ValueId operand : drafts_[turn].operands) values_[operand].lastReadAt = turn;
    }
  }

  /// Whether a kernel may write a `result` where a value lies that it reads.
  static bool mayOverwrite(const Draft& draft, ValueId result, ValueId old) {
    for (int place = 0; place < std::ssize(draft.operands); ++place) {
      if (draft.operands[place] == old && std::ranges::count(draft.needs.overwritableOperands, place) == 0)
        return false;
    }
    return result == draft.results[0];
  }

  void routeOutputs(const Overwrites& overwrites, bool isAllOrNothing) {
    std::vector<Draft> drafts;                                   // starting with the copies of inputs
    std::vector<std::vector<Draft>> copies(drafts_.size() + 1);  // those that come just before each turn
    for (std::size_t output = 0; output < graph_->outputs().size(); ++output) {
      const NodeId node = graph_->outputs()[output];
      const Place home{Place::Kind::Output, static_cast<std::int64_t>(output)};
      const auto copy = [&](ValueId source, std::optional<Place> target) {
        return Draft{
            .node = node, .operands = {source}, .results = {addValue((*graph_)[node].type, target)}, .isCopy = true};
      };
      const bool overwritesInput = overwrites.contains(output);
      const ValueId old = overwritesInput ? valueOf_[graph_->inputs().at(overwrites.at(output))] : 0;
      const bool comesLast = overwritesInput && isAllOrNothing;
      const std::int64_t lastReadAt = overwritesInput ? values_[old].lastReadAt : -1;
      const std::int64_t freeAt = comesLast ? std::ssize(drafts_) - 1 : lastReadAt;

      ValueId source = valueOf_[node];
      const Value value = values_[source];
      if (!value.place && !comesLast &&
          (value.madeAt > freeAt || (value.madeAt == freeAt && mayOverwrite(drafts_[freeAt], source, old)))) {
        values_[source].place = home;
        continue;
      }
      // An input is saved before anything can overwrite it.
      if (value.place && value.place->kind == Place::Kind::Input) {
        const bool canGoHome = !overwritesInput || source == old;
        source = drafts.emplace_back(copy(source, canGoHome ? std::optional(home) : std::nullopt)).results[0];
        if (canGoHome) continue;
      }
      copies[std::max(value.madeAt, freeAt) + 1].push_back(copy(source, home));
    }
    for (std::size_t turn = 0; turn < copies.size(); ++turn) {
      std::ranges::move(copies[turn], std::back_inserter(drafts));
      if (turn < drafts_.size()) drafts.push_back(std::move(drafts_[turn]));
    }
    drafts_ = std::move(drafts);
  }

  bool endsInWorkspaceBy(ValueId id, std::int64_t turn) const {
    return values_[id].place.value().kind == Place::Kind::Workspace && values_[id].lastReadAt <= turn;
  }

  Task place(std::int64_t turn) {
    const Draft& draft = drafts_[turn];
    Task task{draft.node, {}, {}};
    std::set<ValueId> ending;
    for (const ValueId operand : draft.operands) {
      task.operands.push_back(values_[operand].place.value());
      if (endsInWorkspaceBy(operand, turn)) ending.insert(operand);
    }
    // Writing over an operand keeps both in cache.
    for (const int candidate : draft.needs.overwritableOperands) {
      const ValueId old = draft.operands[candidate];
      std::optional<Place>& first = values_[draft.results[0]].place;
      if (!first && mayOverwrite(draft, draft.results[0], old) && ending.erase(old) != 0) first = values_[old].place;
    }
    for (const ValueId result : draft.results) {
      Value& value = values_[result];
      if (!value.place) value.place = {Place::Kind::Workspace, arena_.reserve(value.bytes)};
      task.results.push_back(*value.place);
      if (endsInWorkspaceBy(result, turn)) ending.insert(result);  // nothing reads it
    }
    if (draft.isCopy) task.copiedBytes = values_[draft.results[0]].bytes;
    task.scratchOffset = arena_.reserve(draft.needs.scratchBytes);
    arena_.release(task.scratchOffset, draft.needs.scratchBytes);
    for (const ValueId value : ending) arena_.release(values_[value].place.value().at, values_[value].bytes);
    return task;
  }

  const Graph* graph_;
  std::vector<ValueId> valueOf_;  // each node's
  std::vector<Value> values_;
  std::vector<Draft> drafts_;
  ArenaLayout arena_;
};

}  // namespace

Schedule schedule(const Graph& graph, const ProgramOptions& options, const std::function<Needs(NodeId)>& prepare) {
  return Scheduler(graph, prepare).finish(options);
}

}  // namespace lamina::detail
