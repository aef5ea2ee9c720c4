#include "core/staging.hpp"

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina::detail {

std::shared_ptr<const void> kernelView(const Tensor& tensor) {
  if (tensor.dtype() != DType::String) return {TensorAccess::storage(tensor), TensorAccess::data(tensor)};
  const auto held = std::make_shared<std::pair<Tensor, std::vector<StringCell>>>(tensor, 0);
  for (const std::string& text : tensor.values<std::string>()) held->second.push_back(&text);
  return {held, static_cast<const void*>(held->second.data())};
}

Tensor fromKernelView(const TensorType& type, std::shared_ptr<const void> memory) {
  if (type.dtype != DType::String) return TensorAccess::adopt(type, std::move(memory));
  std::vector<std::string> texts;
  for (const StringCell text : std::span(static_cast<const StringCell*>(memory.get()), type.shape.elementCount())) {
    texts.push_back(*text);
  }
  return Tensor::of(type.shape, std::move(texts));
}

void TensorAssembly::append(const Tensor& piece) {
  const Shape& shape = piece.shape();
  if (!type_) {
    type_ = piece.type();
    const std::int64_t expectedBytes = byteCount({shape.with(0, expectedRows_), piece.dtype()});
    checkMemoryBudget(expectedBytes, "an output");
    if (piece.dtype() != DType::String) bytes_.reserve(expectedBytes);
  } else if (shape.slice(1) == type_->shape.slice(1)) {
    type_->shape[0] = type_->shape[0] + shape[0];
  } else {
    fail<ShapeError>("the outputs {} and {} of two batches cannot be joined", type_->shape, shape);
  }
  checkMemoryBudget(byteCount(*type_), "an output");
  if (piece.dtype() == DType::String) {
    std::ranges::copy(piece.values<std::string>(), std::back_inserter(strings_));
  } else {
    const auto* first = static_cast<const std::byte*>(TensorAccess::data(piece));
    bytes_.insert(bytes_.end(), first, first + byteCount(piece.type()));
  }
}

Tensor TensorAssembly::finish() {
  if (!type_) return {};
  if (type_->dtype == DType::String) return Tensor::of(type_->shape, std::move(strings_));
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes_));
  return TensorAccess::adopt(*type_, std::shared_ptr<const void>(owner, owner->data()));
}

}  // namespace lamina::detail
