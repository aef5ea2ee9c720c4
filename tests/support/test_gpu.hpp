#pragma once

#include <cstdint>
#include <memory>

namespace lamina::test {

/// While it lasts, DeviceType::Cuda stands for a device that has no composites and no passes, and whose buffers have
/// addresses that crash the host if it touches them.
class TestGpu {
 public:
  TestGpu();
  TestGpu(const TestGpu&) = delete;
  TestGpu& operator=(const TestGpu&) = delete;
  ~TestGpu();

  /// Since it was made.
  std::int64_t compilations() const;
  std::int64_t downloadedBytes() const;

 private:
  std::int64_t earlierCompilations_;
  std::int64_t earlierBytes_;
};

}  // namespace lamina::test
