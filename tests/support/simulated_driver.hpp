#pragma once

#include "backends/cuda/driver.hpp"

#include <atomic>

namespace lamina::test {

/// Runs the GPU's kernels on the host, and is as awkward as a GPU may be. Its addresses crash the host if it touches
/// them, new memory holds NaNs, nothing happens until a stream is finished, and threads take turns in either order.
/// The libraries' routines are the plain kernels, held to the libraries' rules.
class SimulatedDriver final : public detail::cuda::Driver {
 public:
  static constexpr std::int64_t memoryBytes = 1 << 30;  ///< For each allocation

  std::shared_ptr<void> allocate(std::int64_t bytes) override;
  std::int64_t freeBytes() override { return memoryBytes; }
  std::unique_ptr<detail::cuda::Stream> makeStream() override;
  std::unique_ptr<detail::cuda::Routine> routineFor(const detail::cuda::kernels::Convolution& convolution) override;
  std::unique_ptr<detail::cuda::Routine> routineFor(const detail::cuda::kernels::Product& product) override;

  std::atomic<std::int64_t> recordings = 0;
  std::atomic<std::int64_t> replays = 0;
};

}  // namespace lamina::test
