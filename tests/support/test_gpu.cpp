#include "support/test_gpu.hpp"

#include "backends/cuda/gpu.hpp"
#include "core/system.hpp"
#include "support/simulated_driver.hpp"

namespace lamina::test {
namespace {

using namespace detail;

struct CountingGpu final : cuda::Gpu {
  explicit CountingGpu(cuda::Driver& driver) : Gpu(driver) {}

  std::shared_ptr<const Program> compile(Graph graph, const ProgramOptions& options) override {
    ++compilations;
    return Gpu::compile(std::move(graph), options);
  }

  void download(const Buffer& source, void* target) override {
    downloadedBytes += source.bytes;
    Gpu::download(source, target);
  }

  std::atomic<std::int64_t> compilations = 0;
  std::atomic<std::int64_t> downloadedBytes = 0;
};

SimulatedDriver& simulatedDriver() {
  static SimulatedDriver driver;
  return driver;
}

/// There is only ever one, since tensors and plans may outlast a test.
CountingGpu& countingGpu() {
  static auto* const gpu =
      new CountingGpu(TestGpu::isReal() ? static_cast<cuda::Gpu&>(nvidiaGpu()).driver() : simulatedDriver());
  return *gpu;
}

std::atomic<int> users = 0;

}  // namespace

bool TestGpu::isReal() { return !environmentVariable("LAMINA_TEST_GPU").empty(); }

TestGpu::TestGpu() {
  if (users++ == 0) installGpu(&countingGpu());
}

TestGpu::~TestGpu() {
  if (--users == 0) installGpu(nullptr);
}

TestGpu::Counts TestGpu::Counts::now() {
  return {countingGpu().compilations, countingGpu().downloadedBytes, simulatedDriver().recordings,
          simulatedDriver().replays};
}

}  // namespace lamina::test
