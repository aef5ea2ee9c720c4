#include "core/staging.hpp"

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina::detail {

void stage(const Tensor& source, std::int64_t first, std::int64_t count, void* buffer) {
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
  const auto* first = static_cast<const std::byte*>(buffer);
  bytes_.insert(bytes_.end(), first, first + byteCount(type));
}

Tensor TensorAssembly::finish() {
  if (!type_) return {};
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes_));
  return TensorAccess::adopt(*type_, std::shared_ptr<const void>(owner, owner->data()));
}

}  // namespace lamina::detail
