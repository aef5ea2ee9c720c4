// A step is what runs for one node: some launches, which are prepared once for its shapes.
#pragma once

#include "backends/cuda/gpu.hpp"
#include "backends/cuda/native.hpp"

namespace lamina::detail::cuda {

/// A node, with all that is known of it ahead of time.
struct Site {
  Gpu& gpu;
  const Graph& graph;
  const Node& node;
  const Passes& passes;

  const TensorType& operand(std::size_t index) const { return graph[node.operands[index]].type; }
  const Shape& shape() const { return node.type.shape; }
  std::int64_t elementCount() const { return shape().elementCount(); }
};

/// The memory for one run of a step.
struct Call {
  Stream* stream = nullptr;
  std::vector<std::byte*> operands{};
  std::vector<std::byte*> results{};
  std::byte* scratch = nullptr;
  Fault* fault = nullptr;

  Memory memory(std::byte* target, const std::vector<std::byte*>& sources) const;
  void launch(const Kernel& kernel, std::int64_t threads, std::byte* target,
              const std::vector<std::byte*>& sources) const;
  /// It does nothing if the two are one.
  void copy(const TensorType& type, std::byte* source, std::byte* target) const;
};

struct Traits {
  bool mayFail = false;    ///< It needs a Fault
  bool usesHost = false;   ///< So it cannot be recorded
  std::int64_t steps = 1;  ///< With those of each turn of a loop
};

struct Step {
  std::function<void(const Call&)> enqueue{};
  std::int64_t scratchBytes = 0;
  std::vector<int> overwritableOperands{};  ///< The first result may take the place of one of these
  Traits traits{};
  std::int64_t ownBytes = 0;  ///< Of the GPU's memory that only it holds
  std::string_view name{};    ///< For profiles

  /// Gives the offset of so much more scratch memory.
  std::int64_t reserve(std::int64_t bytes);
};

/// Throws the CPU's error for text.
void requireNumbers(DType dtype);

/// One launch from the node's operands to its result, with a thread for each element.
Step oneLaunch(const Kernel& kernel, const Site& site);

/// Views of one shape, with as few axes as they allow.
struct Walk {
  explicit Walk(const std::vector<View>& views);

  Extent extent;
  std::vector<Layout> layouts;
};

kernels::Move moving(DType dtype, const View& source, const View& target);
/// The margins are for every axis.
kernels::Pad padding(const TensorType& input, const op::Pad& op);

/// The launches that find the order which sorts each row of some keys.
class Sorting {
 public:
  Sorting(const TensorType& keys, Step& step);

  /// Gives the int32 positions, which lie in the scratch memory.
  std::byte* enqueue(const Call& call, std::byte* keys) const;

 private:
  TensorType keys_;
  std::array<std::int64_t, 2> orders_;
};

Step prepare(const FusedFormula& op, const Site& site);
Step prepare(const op::Unary& op, const Site& site);
Step prepare(const op::Binary& op, const Site& site);
Step prepare(const op::Compare& op, const Site& site);
Step prepare(const op::Select& op, const Site& site);
Step prepare(const op::Cast& op, const Site& site);
Step prepare(const op::Random& op, const Site& site);
Step prepare(const op::Transpose& op, const Site& site);
Step prepare(const op::Broadcast& op, const Site& site);
Step prepare(const op::Slice& op, const Site& site);
Step prepare(const op::Concat& op, const Site& site);
Step prepare(const op::Pad& op, const Site& site);
Step prepare(const op::Gather& op, const Site& site);
Step prepare(const op::Put& op, const Site& site);
Step prepare(const op::ScatterAdd& op, const Site& site);
Step prepare(const op::Reduce& op, const Site& site);
Step prepare(const op::CumSum& op, const Site& site);
Step prepare(const op::Sort& op, const Site& site);
Step prepare(const op::Resize& op, const Site& site);
Step prepare(const op::Pool& op, const Site& site);
Step prepare(const op::MaxPoolGradient& op, const Site& site);
Step prepare(const native::Convolution& op, const Site& site);
Step prepare(const native::Product& op, const Site& site);
Step prepare(const op::Scan& op, const Site& site);
/// Copies the operands to the host, runs the CPU's kernel there, and copies the result back.
Step prepareOnHost(const Site& site);

/// Chooses among the above, which may assume that some result is not empty.
Step prepareAny(const Site& site);

}  // namespace lamina::detail::cuda
