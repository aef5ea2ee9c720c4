#include "plan/plan.hpp"

#include <lamina/core/error.hpp>

#include "core/memory.hpp"
#include "core/staging.hpp"
#include "passes/passes.hpp"
#include "plan/arena.hpp"

namespace lamina::detail {
namespace {

/// Which node owns the memory of each value, and which node is the last to read that memory.
class Lifetimes {
 public:
  explicit Lifetimes(const Graph& graph) : owners_(graph.size()), lastReaders_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      owners_[id] = node.as<op::Reshape>() != nullptr ? owners_[node.operands[0]] : id;
      if (node.operands.empty()) lastReaders_[id] = forever;
      if (owners_[id] != id) continue;
      for (const NodeId operand : node.operands) {
        NodeId& last = lastReaders_[owners_[operand]];
        if (last != forever) last = id;
      }
    }
    for (const NodeId output : graph.outputs()) lastReaders_[owners_[output]] = forever;
  }

  NodeId owner(NodeId value) const { return owners_[value]; }

  /// Whether `reader` is the last to need the value's memory. True only once, even if it reads it twice.
  bool endsAt(NodeId value, NodeId reader) {
    NodeId& last = lastReaders_[owners_[value]];
    if (last != reader) return false;
    last = forever;
    return true;
  }

 private:
  static constexpr NodeId forever = -1;

  std::vector<NodeId> owners_;
  std::vector<NodeId> lastReaders_;
};

cpu::Kernel prepareKernel(const Graph& graph, const Node& node) {
  cpu::Signature signature{.result = node.type};
  for (const NodeId operand : node.operands) {
    signature.operands.push_back(graph[operand].type);
    signature.constants.push_back(graph.constant(operand));
  }
  return cpu::prepareAny(node.op, signature);
}

}  // namespace

Plan::Plan(const Graph& graph) {
  Lifetimes lifetimes(graph);
  ArenaLayout arena;
  std::vector<Location> locations(graph.size());

  // Inputs are placed first, as they are written before any step runs.
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (const Tensor* constant = graph.constant(id)) locations[id].constant = kernelView(*constant);
    if (graph[id].as<op::Input>() == nullptr) continue;
    locations[id].offset = arena.reserve(byteCount(graph[id].type));
    inputs_.types.push_back(graph[id].type);
    inputs_.locations.push_back(locations[id]);
  }

  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.operands.empty() || lifetimes.owner(id) != id) continue;
    locations[id].offset = arena.reserve(byteCount(node.type));
    checkMemoryBudget(arena.size(), "the model's buffers");  // before a kernel makes tables of that order
    Step step{prepareKernel(graph, node), {}, locations[id].offset};
    step.scratchOffset = arena.reserve(step.kernel.scratchBytes);
    arena.release(step.scratchOffset, step.kernel.scratchBytes);
    for (const NodeId operand : node.operands) {
      const Location& location = locations[lifetimes.owner(operand)];
      const bool unread = step.kernel.packedOperand == std::ssize(step.operands);
      step.operands.push_back(unread ? Location{} : location);
      if (lifetimes.endsAt(operand, id)) arena.release(location.offset, byteCount(graph[operand].type));
    }
    step.origin = node.origin;
    operandCount_ += std::ssize(step.operands);
    steps_.push_back(std::move(step));
  }

  for (const NodeId output : graph.outputs()) {
    outputs_.types.push_back(graph[output].type);
    outputs_.locations.push_back(locations[lifetimes.owner(output)]);
  }
  arenaBytes_ = arena.size();
}

const void* Plan::Location::address(const std::byte* arena) const { return constant ? constant.get() : arena + offset; }

void Plan::bind(const std::byte* arena, const void** operands) const {
  for (const Step& step : steps_) {
    for (const Location& operand : step.operands) *operands++ = operand.address(arena);
  }
}

void Plan::run(std::byte* arena, const void* const* operands, ThreadPool& pool) const {
  for (const Step& step : steps_) {
    try {
      step.kernel.run({operands, arena + step.resultOffset, arena + step.scratchOffset, &pool});
    } catch (Error& error) {
      if (step.origin) error.addContext(*step.origin);
      throw;
    }
    operands += step.operands.size();
  }
}

std::shared_ptr<const Plan> compile(Trace trace, const Tensors& outputs, const Passes& passes) {
  return std::make_shared<const Plan>(optimize(trace.finish(outputs), passes));
}

}  // namespace lamina::detail
