// Where each value of a graph lies while it is needed. Any device can use this.
#pragma once

#include "core/graph.hpp"
#include "core/program.hpp"

#include <functional>
#include <optional>

namespace lamina::detail {

/// What a node's kernel asks of memory.
struct Needs {
  std::int64_t scratchBytes = 0;
  std::vector<int> overwritableOperands{};  ///< The first result may take the place of one of these
  std::optional<std::int64_t>
      resultBytes{};  ///< Of the first result, if the device holds it in fewer than its type has
};

struct Place {
  enum class Kind : std::uint8_t { Constant, Input, Output, Workspace };
  Kind kind;
  std::int64_t at;  ///< The constant's node, the number of the input or the output, or the offset in the workspace
};

struct Task {
  NodeId node;
  std::vector<Place> operands;
  std::vector<Place> results;
  std::int64_t scratchOffset = 0;
  /// If set, it only copies so many bytes of the node's value. The two places may turn out to be one.
  std::optional<std::int64_t> copiedBytes{};
};

struct Schedule {
  std::vector<Task> tasks;
  std::int64_t workspaceBytes = 0;
};

/// Calls `prepare` for each node that needs a kernel, in order. A kernel writes straight into an output unless that may
/// be an input which is still to be read. The workspace is reused as soon as a value's last reader is done.
Schedule schedule(const Graph& graph, const ProgramOptions& options, const std::function<Needs(NodeId)>& prepare);

}  // namespace lamina::detail
