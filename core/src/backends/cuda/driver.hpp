// All that the back end asks of NVIDIA's software. The tests have a second implementation, which runs on the host.
#pragma once

#include "backends/cuda/kernels/along_axis.hpp"
#include "backends/cuda/kernels/elementwise.hpp"
#include "backends/cuda/kernels/moves.hpp"
#include "backends/cuda/kernels/product.hpp"
#include "backends/cuda/kernels/windows.hpp"

#include <functional>
#include <memory>
#include <span>
#include <variant>

namespace lamina::detail::cuda {

using Kernel = std::variant<kernels::Formula, kernels::Elementwise, kernels::CheckIds, kernels::Random, kernels::Zero,
                            kernels::Move, kernels::Pad, kernels::ResolveIndices, kernels::Gather, kernels::Scatter,
                            kernels::Reduce, kernels::WidenSums, kernels::MergeRuns, kernels::Arrange, kernels::Resize,
                            kernels::Pool, kernels::MaxPoolGradient, kernels::Convolution, kernels::Product>;

/// Launches, with their addresses, as one CUDA graph.
class Recording {
 public:
  virtual ~Recording() = default;
};

/// Work that the GPU does in order, and at any time before `finish` returns. It is for one thread at a time.
class Stream {
 public:
  static constexpr std::int64_t stagingBytes = 8 << 20;

  virtual ~Stream() = default;

  /// Pinned memory of the host's, through which all copies go.
  virtual std::byte* staging() = 0;
  virtual void upload(const std::byte* staged, std::byte* target, std::int64_t bytes) = 0;
  virtual void download(const std::byte* source, std::byte* staged, std::int64_t bytes) = 0;

  /// With at least one thread. Nothing happens if the `memory` has failed by then.
  virtual void launch(const Kernel& kernel, std::int64_t threads, const Memory& memory) = 0;

  /// Notes the launches and the routines that `enqueue` gives this stream, and runs none of them.
  virtual std::unique_ptr<Recording> record(const std::function<void()>& enqueue) = 0;
  virtual void replay(const Recording& recording) = 0;

  virtual void finish() = 0;
};

/// A library's way to do what a plain kernel does, on buffers that are aligned to `bufferAlignment`.
class Routine {
 public:
  virtual ~Routine() = default;

  virtual std::int64_t workspaceBytes() const = 0;
  /// False if the library turns it down after all.
  virtual bool enqueue(Stream& stream, const Memory& memory, std::byte* workspace) const = 0;
};

/// Any number of threads may call it at once. Where the GPU reports a failure, these and the above throw Error.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Null if there is not enough. No stream may be using it any more when it is let go.
  virtual std::shared_ptr<void> allocate(std::int64_t bytes) = 0;
  virtual std::int64_t freeBytes() = 0;

  virtual std::unique_ptr<Stream> makeStream() = 0;

  /// Null for one that is past the library's limits. Nothing in it is empty.
  virtual std::unique_ptr<Routine> routineFor(const kernels::Convolution& convolution) = 0;
  virtual std::unique_ptr<Routine> routineFor(const kernels::Product& product) = 0;
};

}  // namespace lamina::detail::cuda
