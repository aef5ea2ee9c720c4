#include "core/staging.hpp"

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina::detail {

std::shared_ptr<const void> kernelView(const Tensor& tensor) {
  const auto held = std::make_shared<std::pair<Tensor, std::vector<StringCell>>>(tensor, 0);
  if (tensor.dtype() != DType::String) return {held, TensorAccess::data(tensor)};
  for (const std::string& text : tensor.values<std::string>()) held->second.push_back(&text);
  return {held, static_cast<const void*>(held->second.data())};
}

void stage(const Tensor& source, std::int64_t first, std::int64_t count, void* buffer) {
  if (source.dtype() == DType::String) {
    std::ranges::transform(source.values<std::string>().subspan(first, count), static_cast<StringCell*>(buffer),
                           [](const std::string& text) { return &text; });
    return;
  }
  const std::int64_t size = elementSize(source.dtype());
  const auto* bytes = static_cast<const std::byte*>(TensorAccess::data(source));
  std::copy_n(bytes + first * size, count * size, static_cast<std::byte*>(buffer));
}

void TensorAssembly::append(const TensorType& type, const void* buffer) {
  if (!type_) {
    type_ = type;
  } else if (type.shape.slice(1) == type_->shape.slice(1)) {
    type_->shape[0] = type_->shape[0] + type.shape[0];
  } else {
    fail<ShapeError>("the outputs {} and {} of two batches cannot be joined", type_->shape, type.shape);
  }
  checkMemoryBudget(byteCount(*type_), "an output");
  if (type.dtype == DType::String) {
    for (const StringCell text : std::span(static_cast<const StringCell*>(buffer), type.shape.elementCount())) {
      strings_.push_back(*text);
    }
    return;
  }
  const auto* first = static_cast<const std::byte*>(buffer);
  bytes_.insert(bytes_.end(), first, first + byteCount(type));
}

Tensor TensorAssembly::finish() {
  if (!type_) return {};
  if (type_->dtype == DType::String) return Tensor::of(type_->shape, std::move(strings_));
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes_));
  return TensorAccess::adopt(*type_, std::shared_ptr<const void>(owner, owner->data()));
}

}  // namespace lamina::detail
