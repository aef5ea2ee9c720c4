#pragma once

#include "core/buffer.hpp"
#include "core/memory.hpp"

namespace lamina::detail {

/// A buffer on a device, with a counterpart that the host reads and writes between runs. Where they can be, the two are
/// one. Both start as zeros, or as empty strings.
class Mirror {
 public:
  Mirror(Device& device, const TensorType& type);
  /// Copies what is on the host to both sides.
  Mirror(const Mirror& other);
  Mirror(Mirror&&) noexcept = default;
  Mirror& operator=(const Mirror&) = delete;
  Mirror& operator=(Mirror&&) noexcept = default;
  ~Mirror() = default;

  const TensorType& type() const { return type_; }
  const Buffer& buffer() const { return buffer_; }

  /// The host's side, as a Tensor holds its elements.
  void* elements() { return host_.get(); }
  /// A copy of that, and the other way round.
  Tensor read() const;
  void write(const Tensor& value);
  void clear();

  // From the host to the device, and back. Neither allocates, except for text.
  void push() {
    if (!isOne_) copyToDevice();
  }
  void pull() {
    if (!isOne_) copyToHost();
  }

 private:
  Tensor view() const;
  void copyToDevice();
  void copyToHost();

  Device* device_;
  TensorType type_;
  Buffer buffer_;
  bool isOne_;
  std::shared_ptr<void> host_;
  std::vector<StringCell> cells_;  // text as the device has it
};

}  // namespace lamina::detail
