#include "backends/cpu/plan.hpp"

#include <lamina/core/error.hpp>

#include "analysis/cost.hpp"
#include "backends/cpu/passes/passes.hpp"
#include "core/memory.hpp"
#include "core/staging.hpp"

#include <algorithm>
#include <cstring>

namespace lamina::detail::cpu {
namespace {

Kernel copyingKernel(std::int64_t bytes) {
  return {.run =
              [bytes](const Launch& launch) {
                if (bytes > 0 && launch.output != launch.operands[0])
                  std::memcpy(launch.output, launch.operands[0], bytes);
              },
          .name = "copy"};
}

}  // namespace

Plan::Plan(Graph graph, const ProgramOptions& options)
    : inputEntries_(graph.inputs().size()), outputEntries_(graph.outputs().size()) {
  graph = optimize(std::move(graph), passesInOrder(), options.passes);
  std::vector<Kernel> kernels(graph.size());
  const std::vector<Encoding> encodings = chooseEncodings(graph);
  const Schedule placed = schedule(graph, options, [&](NodeId id) {
    Signature signature = signatureOf(graph, graph[id], options.passes);
    for (const NodeId operand : graph[id].operands) signature.encodings.push_back(encodings[operand]);
    signature.resultEncoding = encodings[id];
    const Kernel& kernel = kernels[id] = prepareAny(graph[id].op, signature);
    Needs needs{kernel.scratchBytes, kernel.overwritableOperands};
    if (!encodings[id].isPlain()) needs.resultBytes = graph[id].type.shape.elementCount() * encodings[id].bytes();
    return needs;
  });
  workspaceBytes_ = placed.workspaceBytes;

  for (const Task& task : placed.tasks) {
    const Node& node = graph[task.node];
    Step step{.kernel = task.copiedBytes ? copyingKernel(*task.copiedBytes) : std::move(kernels[task.node]),
              .firstOperand = entries_.size(),
              .scratch = entries_.size() + task.operands.size(),
              .origin = node.origin,
              .flops = task.copiedBytes ? 0 : countFlops(graph, node)};
    for (int operand = 0; operand < std::ssize(task.operands); ++operand) {
      const bool isRead = std::ranges::count(step.kernel.packedOperands, operand) == 0;
      addEntry(graph, isRead ? task.operands[operand] : Place{Place::Kind::Workspace, 0});
    }
    addEntry(graph, {Place::Kind::Workspace, task.scratchOffset});
    for (const Place& result : task.results) addEntry(graph, result);
    steps_.push_back(std::move(step));
  }
}

void Plan::addEntry(const Graph& graph, const Place& place) {
  Entry entry;
  switch (place.kind) {
    case Place::Kind::Input: inputEntries_[place.at].push_back(entries_.size()); break;
    case Place::Kind::Output: outputEntries_[place.at].push_back(entries_.size()); break;
    case Place::Kind::Workspace: entry.offset = place.at; break;
    case Place::Kind::Constant: {
      const Tensor& value = *graph.constant(static_cast<NodeId>(place.at));
      const std::shared_ptr<const void> elements = kernelView(value);
      entry.constant = elements.get();
      constants_.try_emplace(entry.constant, HeldConstant{elements, byteCount(value.type())});
    }
  }
  entries_.push_back(entry);
}

std::int64_t Plan::ownBytes() const {
  std::int64_t bytes = 0;
  for (const auto& [address, held] : constants_) bytes += held.elements.use_count() == 1 ? held.bytes : 0;
  return bytes;
}

void Plan::bindWorkspace(void** table, void* workspace) const {
  for (const Entry& entry : entries_) {
    *table++ = entry.constant != nullptr ? const_cast<void*>(entry.constant)
                                         : static_cast<std::byte*>(workspace) + entry.offset;
  }
}

void Plan::Step::run(void* const* table, ThreadPool& pool, bool backwards) const {
  try {
    kernel.run({table + firstOperand, table[scratch + 1], table[scratch], &pool, backwards, table + scratch + 2});
  } catch (Error& error) {
    if (origin) error.addContext(*origin);
    throw;
  }
}

}  // namespace lamina::detail::cpu
