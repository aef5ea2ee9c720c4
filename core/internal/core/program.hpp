// From traced ops to something that runs: all that the other modules need of a device.
#pragma once

#include "core/buffer.hpp"
#include "core/narrowing.hpp"
#include "core/passes.hpp"
#include "core/trace.hpp"

#include <map>
#include <memory>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// What carries out a device's work, such as the CPU's threads.
class Queue {
 public:
  virtual ~Queue() = default;
};

/// For one owner. 0 threads means one for each core.
std::unique_ptr<Queue> makeQueue(Device& device, int threads);
/// The process' own of that size. A caller that finds it busy does its work alone, rather than wait.
Queue& sharedQueue(Device& device, int threads);

/// What one kernel of a program did in one run.
struct StepProfile {
  Trace::Origin origin;
  std::string_view kernel;
  double flops = 0;
  double seconds = 0;
};

/// A program with its buffers, for one thread at a time. Both must outlast it.
class Binding {
 public:
  virtual ~Binding() = default;
  /// Returns when the outputs are written. It allocates nothing, unless there is a `profile` to add each step to.
  virtual void run(Queue& queue, std::vector<StepProfile>* profile) = 0;
};

/// A graph as one device runs it. It is immutable, and owns no memory but its constants, which programs share.
class Program {
 public:
  virtual ~Program() = default;

  const std::vector<TensorType>& inputTypes() const { return inputTypes_; }
  const std::vector<TensorType>& outputTypes() const { return outputTypes_; }

  /// How much a run needs for all that lies between the inputs and the outputs. Nothing in it outlasts the run.
  virtual std::int64_t workspaceBytes() const = 0;
  /// Of the constants that nothing else holds.
  virtual std::int64_t ownBytes() const = 0;

  /// No output may overlap another buffer, but for being the very input that it was compiled to overwrite.
  virtual std::unique_ptr<Binding> bind(const Buffers& inputs, const Buffers& outputs,
                                        const Buffer& workspace) const = 0;

 protected:
  explicit Program(const Graph& graph);

 private:
  std::vector<TensorType> inputTypes_;
  std::vector<TensorType> outputTypes_;
};

/// For some outputs, the input whose buffer each may be given. That updates the input in place.
using Overwrites = std::map<std::size_t, std::size_t>;

struct ProgramOptions {
  Overwrites overwrites{};
  bool isAllOrNothing = false;  ///< No input is overwritten until all that can throw is done
  Passes passes{};
  Narrowings narrowings{};
};

/// Ends the trace. Throws ValueError if it has an op that the device cannot run.
std::shared_ptr<const Program> compile(Device& device, Trace trace, const Tensors& outputs,
                                       const ProgramOptions& options = {});

/// A program that measures the inputs of the products which some weights take part in.
struct RangeProgram {
  std::shared_ptr<const Program> program;  ///< Gives the least and then the greatest of each input
  std::vector<std::uint64_t> weights;      ///< For each of those pairs, as a storage id
};

/// Ends the trace. The products inside loops are left out.
RangeProgram compileRanges(Device& device, Trace trace, const Tensors& outputs, const Narrowings& weights);

/// Runs it once, and gives new tensors.
Tensors runOnce(Device& device, const Program& program, const Tensors& inputs, const Buffer& workspace, Queue& queue);

}  // namespace lamina::detail
