#include "backends/cpu/plan.hpp"

#include <lamina/core/error.hpp>

#include "core/memory.hpp"
#include "core/staging.hpp"
#include "passes/passes.hpp"
#include "runtime/arena.hpp"

#include <algorithm>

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

  bool isLastReader(NodeId value, NodeId reader) const { return lastReaders_[owners_[value]] == reader; }

  /// As `isLastReader`, but true only once, even if it reads the value twice.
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

/// An operand whose memory the node's result can take, which keeps both in cache.
std::optional<NodeId> findOverwritable(const Node& node, NodeId id, const cpu::Kernel& kernel,
                                       const Lifetimes& lifetimes) {
  const auto allowed = [&](int place) { return std::ranges::count(kernel.overwritableOperands, place) != 0; };
  for (const int candidate : kernel.overwritableOperands) {
    const NodeId owner = lifetimes.owner(node.operands[candidate]);
    bool isFree = lifetimes.isLastReader(owner, id);
    for (int place = 0; place < std::ssize(node.operands); ++place) {
      isFree = isFree && (allowed(place) || lifetimes.owner(node.operands[place]) != owner);
    }
    if (isFree) return owner;
  }
  return std::nullopt;
}

}  // namespace

Plan::Plan(const Graph& graph, const Passes& passes) {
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
    checkMemoryBudget(byteCount(node.type), "the model's buffers");  // before a kernel makes tables of that order
    Step step{.kernel = cpu::prepareAny(node.op, cpu::signatureOf(graph, node, passes)),
              .operands = {},
              .firstOperand = operandCount_,
              .origin = node.origin,
              .flops = countFlops(graph, node)};
    const std::optional<NodeId> overwritten = findOverwritable(node, id, step.kernel, lifetimes);
    const bool inPlace = overwritten && lifetimes.endsAt(*overwritten, id);
    step.resultOffset = inPlace ? locations[*overwritten].offset : arena.reserve(byteCount(node.type));
    locations[id].offset = step.resultOffset;
    step.scratchOffset = arena.reserve(step.kernel.scratchBytes);
    checkMemoryBudget(arena.size(), "the model's buffers");
    arena.release(step.scratchOffset, step.kernel.scratchBytes);
    for (const NodeId operand : node.operands) {
      const Location& location = locations[lifetimes.owner(operand)];
      const bool unread = std::ranges::count(step.kernel.packedOperands, std::ssize(step.operands)) != 0;
      step.operands.push_back(unread ? Location{} : location);
      if (lifetimes.endsAt(operand, id)) arena.release(location.offset, byteCount(graph[operand].type));
    }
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

void Plan::Step::run(std::byte* arena, const void* const* table, ThreadPool& pool, bool backwards) const {
  try {
    kernel.run({table + firstOperand, arena + resultOffset, arena + scratchOffset, &pool, backwards});
  } catch (Error& error) {
    if (origin) error.addContext(*origin);
    throw;
  }
}

void Plan::run(std::byte* arena, const void* const* operands, ThreadPool& pool, bool backwards) const {
  for (const Step& step : steps_) step.run(arena, operands, pool, backwards);
}

std::shared_ptr<const Plan> compile(Trace trace, const Tensors& outputs, const Passes& passes) {
  return std::make_shared<const Plan>(optimize(trace.finish(outputs), passes), passes);
}

}  // namespace lamina::detail
