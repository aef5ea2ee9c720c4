#include "backends/cuda/plan.hpp"

#include "analysis/cost.hpp"
#include "backends/cuda/passes.hpp"
#include "core/memory.hpp"

namespace lamina::detail::cuda {
namespace {

Step copyingStep(const TensorType& type) {
  return {.enqueue = [type](const Call& call) { call.copy(type, call.operands[0], call.results[0]); }, .name = "copy"};
}

}  // namespace

Plan::Plan(Gpu& gpu, Graph graph, const ProgramOptions& options) {
  graph = optimizeForGpu(std::move(graph), options.passes);
  std::vector<Step> steps(graph.size());
  Schedule placed = schedule(graph, options, [&](NodeId id) {
    const Step& step = steps[id] = prepareAny({gpu, graph, graph[id], options.passes});
    return Needs{step.scratchBytes, step.overwritableOperands};
  });
  workspaceBytes_ = alignedSize(placed.workspaceBytes);

  for (Task& task : placed.tasks) {
    for (const auto& [kind, at] : task.operands) {
      if (kind != Place::Kind::Constant || constants_.contains(at)) continue;
      const Tensor& value = *graph.constant(static_cast<NodeId>(at));
      constants_.emplace(at, Constant{gpu.hold(value), byteCount(value.type())});
    }
    const Node& node = graph[task.node];
    Step step = task.copiedBytes ? copyingStep(node.type) : std::move(steps[task.node]);
    traits_.mayFail |= step.traits.mayFail;
    traits_.usesHost |= step.traits.usesHost;
    traits_.steps += step.traits.steps;
    const double flops = task.copiedBytes ? 0 : countFlops(graph, node);
    entries_.push_back({std::move(step), std::move(task), node.origin, flops});
  }
}

std::int64_t Plan::ownBytes() const {
  std::int64_t bytes = 0;
  for (const auto& [node, constant] : constants_) bytes += constant.memory.use_count() == 1 ? constant.bytes : 0;
  for (const Entry& entry : entries_) bytes += entry.step.ownBytes;
  return bytes;
}

std::byte* Plan::addressAt(const Place& place, const Addresses& addresses) const {
  switch (place.kind) {
    case Place::Kind::Input: return addresses.inputs[place.at];
    case Place::Kind::Output: return addresses.outputs[place.at];
    case Place::Kind::Workspace: return addresses.workspace + place.at;
    case Place::Kind::Constant: break;
  }
  return static_cast<std::byte*>(const_cast<void*>(constants_.at(place.at).memory.get()));
}

void Plan::enqueue(Stream& stream, const Addresses& addresses) const {
  for (const Entry& entry : entries_) enqueue(stream, addresses, entry);
}

void Plan::enqueue(Stream& stream, const Addresses& addresses, const Entry& entry) const {
  Call call{.stream = &stream, .scratch = addresses.workspace + entry.task.scratchOffset, .fault = addresses.fault};
  for (const Place& place : entry.task.operands) call.operands.push_back(addressAt(place, addresses));
  for (const Place& place : entry.task.results) call.results.push_back(addressAt(place, addresses));
  entry.step.enqueue(call);
}

}  // namespace lamina::detail::cuda
