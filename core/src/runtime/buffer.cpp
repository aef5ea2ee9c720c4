#include "core/buffer.hpp"

#include "core/memory.hpp"
#include "core/staging.hpp"
#include "core/tensor_access.hpp"
#include "runtime/device.hpp"

#include <mutex>

namespace lamina::detail {
namespace {

std::shared_ptr<const void> downloaded(Device& device, const Buffer& buffer) {
  std::shared_ptr<void> copy = allocate(buffer.bytes, "a tensor");
  device.download(buffer, copy.get());
  return copy;
}

class Resident final : public RemoteElements {
 public:
  Resident(Device& device, Buffer buffer) : device_(&device), buffer_(std::move(buffer)) {}

  /// Null unless the tensor's elements are in that device's own memory.
  static const Buffer* find(const Tensor& tensor, const Device& device) {
    const auto* resident = dynamic_cast<const Resident*>(TensorAccess::remote(tensor));
    return resident != nullptr && resident->device_ == &device ? &resident->buffer_ : nullptr;
  }

  const void* fetch() const override {
    const std::scoped_lock lock(fetching_);
    if (!fetched_) fetched_ = downloaded(*device_, buffer_);
    return fetched_.get();
  }

 private:
  Device* device_;
  Buffer buffer_;
  mutable std::mutex fetching_;
  mutable std::shared_ptr<const void> fetched_;
};

bool isSoleOwner(const std::shared_ptr<const void>& owner) {
  if (owner.use_count() != 1) return false;
  // Reading the count orders nothing. Changing it puts this thread after those that have let go.
  std::shared_ptr<const void>(owner).reset();
  return true;
}

}  // namespace

Buffer allocateOn(Device& device, std::int64_t bytes, std::string_view purpose) {
  return device.allocate(bytes, purpose);
}

Buffer viewOn(Device& device, const Tensor& tensor) {
  if (const Buffer* resident = Resident::find(tensor, device)) return *resident;
  const std::int64_t bytes = byteCount(tensor.type());
  const std::shared_ptr<const void> elements = kernelView(tensor);
  if (device.sharesHostMemory()) return {std::const_pointer_cast<void>(elements), bytes};
  Buffer buffer = device.allocate(bytes, "a tensor");
  device.upload(elements.get(), buffer);
  if (tensor.dtype() != DType::String) return buffer;
  // The device has only the addresses of the texts.
  return {{std::make_shared<std::pair<Buffer, Tensor>>(buffer, tensor), buffer.memory.get()}, bytes};
}

std::optional<Buffer> reclaim(Device& device, const Tensor& tensor) {
  if (tensor.dtype() == DType::String || !isSoleOwner(TensorAccess::storage(tensor))) return std::nullopt;
  const Buffer* resident = Resident::find(tensor, device);
  const bool isThere = resident != nullptr ? resident->memory.use_count() == 1
                                           : device.sharesHostMemory() && TensorAccess::remote(tensor) == nullptr;
  return isThere ? std::optional(viewOn(device, tensor)) : std::nullopt;
}

Tensor tensorIn(Device& device, Buffer buffer, const TensorType& type) {
  if (device.sharesHostMemory()) return fromKernelView(type, std::move(buffer.memory));
  if (type.dtype == DType::String) return copyOf(device, buffer, type);
  return TensorAccess::adoptRemote(type, std::make_shared<const Resident>(device, std::move(buffer)));
}

Tensor copyOf(Device& device, const Buffer& buffer, const TensorType& type) {
  return fromKernelView(type, downloaded(device, buffer));
}

}  // namespace lamina::detail
