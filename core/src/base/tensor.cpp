#include <lamina/core/tensor.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

namespace lamina {

using detail::fail;
using detail::TensorAccess;

namespace {

void checkCount(const Shape& shape, std::size_t count) {
  if (detail::byteCount({shape, DType::Bool}) != static_cast<std::int64_t>(count)) {
    fail<ShapeError>("the shape {} needs {}, but got {}", shape, detail::countOf(shape.elementCount(), "value"), count);
  }
}

}  // namespace

std::string_view toString(DType dtype) {
  constexpr std::array names{"bool", "int32", "int64", "float32", "string"};
  return names.at(static_cast<std::size_t>(dtype));
}

Tensor::Tensor() : type_{.shape = {0}}, hasValues_(true) {}

Tensor::Tensor(const Shape& shape, std::vector<float> values) : Tensor(of(shape, std::move(values))) {}

template <Element T>
Tensor Tensor::of(const Shape& shape, std::vector<T> values) {
  checkCount(shape, values.size());
  const TensorType type{shape, dtypeOf<T>};
  if constexpr (std::same_as<T, bool>) {  // std::vector<bool> packs bits
    std::shared_ptr<void> data = detail::allocate(detail::byteCount(type), "a tensor");
    std::ranges::copy(values, static_cast<bool*>(data.get()));
    return TensorAccess::adopt(type, std::move(data));
  } else {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    return TensorAccess::adopt(type, std::shared_ptr<const void>(owner, owner->data()));
  }
}

template Tensor Tensor::of(const Shape&, std::vector<bool>);
template Tensor Tensor::of(const Shape&, std::vector<std::int32_t>);
template Tensor Tensor::of(const Shape&, std::vector<std::int64_t>);
template Tensor Tensor::of(const Shape&, std::vector<float>);
template Tensor Tensor::of(const Shape&, std::vector<std::string>);

Tensor Tensor::full(const Shape& shape, float value) {
  const TensorType type{shape};
  if (!shape.isKnown()) return TensorAccess::abstract(type);  // inside a `forward` whose shapes are being inferred
  std::shared_ptr<void> data = detail::allocate(detail::byteCount(type), "a tensor");
  std::fill_n(static_cast<float*>(data.get()), shape.elementCount(), value);
  return TensorAccess::adopt(type, std::move(data));
}

Tensor Tensor::borrow(const TensorType& type, const void* data, std::size_t count) {
  checkCount(type.shape, count);
  Tensor tensor(type);
  tensor.hasValues_ = true;
  tensor.data_ = std::shared_ptr<const void>(std::shared_ptr<const void>(), data);
  return tensor;
}

const void* Tensor::dataAs(DType dtype) const {
  if (!hasValues_) {
    throw ValueError("a tensor that is being traced has no values to read: write `forward` in terms of ops");
  }
  if (!data_ && shape().elementCount() != 0) throw ValueError("the tensor was moved from");
  if (dtype != type_.dtype) {
    fail<ValueError>("the tensor holds {}, not {}", lamina::toString(type_.dtype), lamina::toString(dtype));
  }
  return isRemote_ ? TensorAccess::remote(*this)->fetch() : data_.get();
}

namespace detail {

std::uint64_t TensorAccess::newStorageId() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

Tensor TensorAccess::adopt(const TensorType& type, std::shared_ptr<const void> data, std::uint64_t storageId) {
  Tensor tensor(type);
  tensor.hasValues_ = true;
  tensor.data_ = std::move(data);
  tensor.storageId_ = storageId;
  return tensor;
}

Tensor TensorAccess::adoptRemote(const TensorType& type, std::shared_ptr<const RemoteElements> elements,
                                 std::uint64_t storageId) {
  Tensor tensor = adopt(type, std::move(elements), storageId);
  tensor.isRemote_ = true;
  return tensor;
}

Tensor TensorAccess::rows(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  const std::int64_t width = tensor.shape().slice(1).elementCount();
  const std::int64_t size = tensor.dtype() == DType::String ? sizeof(std::string) : elementSize(tensor.dtype());
  return Tensor::borrow({tensor.shape().with(0, count), tensor.dtype()},
                        static_cast<const std::byte*>(data(tensor)) + first * width * size, count * width);
}

Tensor TensorAccess::reshaped(Tensor tensor, const Shape& shape) {
  tensor.type_.shape = shape;
  return tensor;
}

Tensor TensorAccess::owned(const Tensor& tensor) {
  if (tensor.storageId_ != 0) return tensor;
  if (tensor.dtype() == DType::String) return Tensor::of(tensor.shape(), tensor.toVector<std::string>());
  const std::int64_t bytes = byteCount(tensor.type());
  std::shared_ptr<void> copy = allocate(bytes, "a tensor");
  std::copy_n(static_cast<const std::byte*>(data(tensor)), bytes, static_cast<std::byte*>(copy.get()));
  return adopt(tensor.type(), std::move(copy));
}

}  // namespace detail
}  // namespace lamina
