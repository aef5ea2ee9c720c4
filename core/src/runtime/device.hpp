// The contract of a back end. Its passes, its packed weights and its threads are its own affair.
#pragma once

#include "core/graph.hpp"
#include "core/program.hpp"

#include <span>

namespace lamina::detail {

/// Any number of threads may call it at once.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceType type() const = 0;

  /// Whether it can run an op on such operands. A composite that it cannot is replaced by its definition.
  virtual bool supports(const Op& op, std::span<const TensorType> operands) const = 0;
  /// The graph has only such ops, also inside its loops.
  virtual std::shared_ptr<const Program> compile(Graph graph, const ProgramOptions& options) = 0;
  /// Runs one of them at once.
  virtual Tensors evaluate(const Op& op, const Tensors& operands, std::span<const TensorType> types) = 0;

  /// Aligned to `bufferAlignment`. Throws ValueError, naming the `purpose`, if there is not enough.
  virtual Buffer allocate(std::int64_t bytes, std::string_view purpose) = 0;
  /// Whether its buffers and the host's memory are one, so that nothing need be copied.
  virtual bool sharesHostMemory() const = 0;
  virtual void upload(const void* source, const Buffer& target) = 0;
  virtual void download(const Buffer& source, void* target) = 0;

  /// See the functions of these names.
  virtual std::unique_ptr<Queue> makeQueue(int threads) = 0;
  virtual Queue& sharedQueue(int threads) = 0;
};

/// The CPU, which runs the ops on tensors that hold values. Its back end defines this.
Device& hostDevice();

/// The CUDA back end defines this, in a build that has it. Throws ValueError if there is no GPU.
Device& nvidiaGpu();

/// Makes it what `deviceOf` gives for the GPU, until it is replaced by another or by null.
void installGpu(Device* device);

}  // namespace lamina::detail
