#pragma once

#include <cstdint>

namespace lamina::test {

/// While it lasts, DeviceType::Cuda stands for the CUDA back end on a SimulatedDriver or, if the environment has
/// LAMINA_TEST_GPU, on the machine's own GPU.
class TestGpu {
 public:
  static bool isReal();

  TestGpu();
  TestGpu(const TestGpu&) = delete;
  TestGpu& operator=(const TestGpu&) = delete;
  ~TestGpu();

  // Since it was made. Only a simulated GPU counts the last two.
  std::int64_t compilations() const { return Counts::now().compilations - earlier_.compilations; }
  std::int64_t downloadedBytes() const { return Counts::now().downloadedBytes - earlier_.downloadedBytes; }
  std::int64_t recordings() const { return Counts::now().recordings - earlier_.recordings; }
  std::int64_t replays() const { return Counts::now().replays - earlier_.replays; }

 private:
  struct Counts {
    static Counts now();

    std::int64_t compilations;
    std::int64_t downloadedBytes;
    std::int64_t recordings;
    std::int64_t replays;
  };

  Counts earlier_ = Counts::now();
};

}  // namespace lamina::test
