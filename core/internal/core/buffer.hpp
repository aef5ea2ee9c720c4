// A device's memory, and the ways between that and Tensors.
#pragma once

#include <lamina/core/device.hpp>
#include <lamina/core/tensor.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace lamina::detail {

class Device;

/// Throws ValueError if there is none.
Device& deviceOf(DeviceType type);

/// A handle to memory that only its device may touch.
struct Buffer {
  std::shared_ptr<void> memory{};
  std::int64_t bytes = 0;

  Buffer slice(std::int64_t offset, std::int64_t count) const {
    return {{memory, static_cast<std::byte*>(memory.get()) + offset}, count};
  }
};

using Buffers = std::vector<Buffer>;

/// Not initialised.
Buffer allocateOn(Device& device, std::int64_t bytes, std::string_view purpose);

/// A tensor's elements, only to be read. They are copied unless the device can read them where they are.
Buffer viewOn(Device& device, const Tensor& tensor);

/// The same for writing over, if they are on the device and this tensor alone holds them. It is then spent.
std::optional<Buffer> reclaim(Device& device, const Tensor& tensor);

/// A tensor that takes over the buffer, which nothing may change from now on. Its elements stay on the device until the
/// host first reads them.
Tensor tensorIn(Device& device, Buffer buffer, const TensorType& type);

/// A tensor with a copy of what the buffer holds now.
Tensor copyOf(Device& device, const Buffer& buffer, const TensorType& type);

}  // namespace lamina::detail
