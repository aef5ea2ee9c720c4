#pragma once

#include "backends/cuda/driver.hpp"
#include "base/shared_memory.hpp"
#include "runtime/device.hpp"

#include <list>
#include <mutex>

namespace lamina::detail::cuda {

/// A GPU behind the contract of a device. Every call finishes its work before it returns, so streams share any buffer.
class Gpu : public Device {
 public:
  /// A stream for one call, which goes back when this does.
  class Lease {
   public:
    explicit Lease(Gpu& gpu);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Stream& stream() const { return *stream_.front(); }

   private:
    Gpu* gpu_;
    std::list<std::unique_ptr<Stream>> stream_;  // a list, so that giving it back allocates nothing
    int exceptionsBefore_ = std::uncaught_exceptions();
  };

  /// The driver must outlast it.
  explicit Gpu(Driver& driver) : driver_(&driver) {}

  Driver& driver() const { return *driver_; }

  /// The one copy of a constant that all programs read.
  std::shared_ptr<const void> hold(const Tensor& constant);

  DeviceType type() const override { return DeviceType::Cuda; }
  bool supports(const Op& op, std::span<const TensorType> operands) const override;
  std::shared_ptr<const Program> compile(Graph graph, const ProgramOptions& options) override;
  Tensors evaluate(const Op& op, const Tensors& operands, std::span<const TensorType> types) override;

  Buffer allocate(std::int64_t bytes, std::string_view purpose) override;
  bool sharesHostMemory() const override { return false; }
  void upload(const void* source, const Buffer& target) override;
  void download(const Buffer& source, void* target) override;

  // A run takes any stream that is idle, so a queue has nothing in it.
  std::unique_ptr<Queue> makeQueue(int /*threads*/) override { return std::make_unique<Queue>(); }
  Queue& sharedQueue(int /*threads*/) override { return queue_; }

 private:
  Driver* driver_;
  std::mutex mutex_;
  std::list<std::unique_ptr<Stream>> idleStreams_;
  SharedMemory<std::pair<std::uint64_t, DType>> constants_;
  Queue queue_;
};

inline std::byte* addressOf(const Buffer& buffer) { return static_cast<std::byte*>(buffer.memory.get()); }

}  // namespace lamina::detail::cuda
