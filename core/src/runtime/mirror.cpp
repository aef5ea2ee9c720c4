#include "core/mirror.hpp"

#include "core/tensor_access.hpp"
#include "runtime/device.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

std::span<std::string> textsIn(void* elements, const TensorType& type) {
  return {static_cast<std::string*>(elements), static_cast<std::size_t>(type.shape.elementCount())};
}

}  // namespace

Mirror::Mirror(Device& device, const TensorType& type)
    : device_(&device),
      type_(type),
      buffer_(device.allocate(byteCount(type), "the model's buffers")),
      isOne_(device.sharesHostMemory() && type.dtype != DType::String) {
  if (type.dtype == DType::String) {
    const auto texts = std::make_shared<std::vector<std::string>>(type.shape.elementCount());
    host_ = {texts, texts->data()};
    cells_.resize(texts->size());
  } else {
    host_ = isOne_ ? buffer_.memory : allocate(buffer_.bytes, "the model's buffers");
  }
  clear();
  push();
}

Mirror::Mirror(const Mirror& other) : Mirror(*other.device_, other.type_) {
  write(other.view());
  push();
}

Tensor Mirror::view() const { return TensorAccess::adopt(type_, host_, 0); }

Tensor Mirror::read() const { return TensorAccess::owned(view()); }

void Mirror::write(const Tensor& value) {
  if (type_.dtype == DType::String) {
    std::ranges::copy(value.values<std::string>(), textsIn(elements(), type_).begin());
  } else {
    std::copy_n(static_cast<const std::byte*>(TensorAccess::data(value)), buffer_.bytes,
                static_cast<std::byte*>(elements()));
  }
}

void Mirror::clear() {
  if (type_.dtype == DType::String) {
    std::ranges::fill(textsIn(elements(), type_), std::string());
  } else {
    std::fill_n(static_cast<std::byte*>(elements()), buffer_.bytes, std::byte{});
  }
}

void Mirror::copyToDevice() {
  if (type_.dtype != DType::String) return device_->upload(elements(), buffer_);
  std::ranges::transform(textsIn(elements(), type_), cells_.begin(), [](const std::string& text) { return &text; });
  device_->upload(cells_.data(), buffer_);
}

void Mirror::copyToHost() {
  if (type_.dtype != DType::String) return device_->download(buffer_, elements());
  device_->download(buffer_, cells_.data());
  std::ranges::transform(cells_, textsIn(elements(), type_).begin(), [](StringCell text) { return *text; });
}

}  // namespace lamina::detail
