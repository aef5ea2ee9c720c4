#pragma once

#include <lamina/core/dtype.hpp>
#include <lamina/core/shape.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace lamina::detail {
class Graph;
struct TensorAccess;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What is known of a tensor before it is computed.
struct TensorType {
  Shape shape{};
  DType dtype = DType::Float32;

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// An immutable array in row-major order. Copies are cheap, and share their elements.
///
/// While lamina traces a layer's `forward`, the tensors stand for values to come: they have a shape and a dtype, but
/// no elements to read.
class Tensor {
 public:
  /// An empty tensor, of shape (0,).
  Tensor();
  Tensor(const Shape& shape, std::vector<float> values);

  /// A tensor of any element type.
  template <Element T>
  static Tensor of(const Shape& shape, std::vector<T> values);
  /// A tensor over the caller's buffer. Nothing is copied, and an op that changes no element, such as a reshape, may
  /// give a view of the same buffer, which must outlive them all. Models and layers copy what they keep or return.
  template <Element T = float>
  static Tensor wrap(const Shape& shape, std::span<const std::type_identity_t<T>> values) {
    return borrow({shape, dtypeOf<T>}, values.data(), values.size());
  }
  template <class T = float, class Item>
  static Tensor wrap(const Shape& shape, std::vector<Item>&& temporary) = delete;
  static Tensor full(const Shape& shape, float value);
  static Tensor zeros(const Shape& shape) { return full(shape, 0); }

  const TensorType& type() const { return type_; }
  const Shape& shape() const { return type_.shape; }
  DType dtype() const { return type_.dtype; }
  int rank() const { return shape().rank(); }
  /// False for a tensor that is being traced.
  bool hasValues() const { return hasValues_; }

  /// A view of the elements, which lasts as long as this tensor. Throws ValueError if they are not of type T.
  template <Element T = float>
  std::span<const T> values() const {
    const T* first = static_cast<const T*>(dataAs(dtypeOf<T>));
    return {first, static_cast<std::size_t>(shape().elementCount())};
  }
  /// A copy of the elements.
  template <Element T = float>
  std::vector<T> toVector() const {
    const std::span<const T> view = values<T>();
    return {view.begin(), view.end()};
  }

  /// For people to read: "float32 (2, 2) [[1, 2], [3, 4]]". Of a large tensor it shows the ends of each axis.
  std::string toString() const;

 private:
  friend struct detail::TensorAccess;

  explicit Tensor(const TensorType& type) : type_(type) {}
  static Tensor borrow(const TensorType& type, const void* data, std::size_t count);
  const void* dataAs(DType dtype) const;

  TensorType type_;
  bool hasValues_ = false;
  bool isRemote_ = false;  // `data_` is then a detail::RemoteElements
  std::shared_ptr<const void> data_;
  std::uint64_t storageId_ = 0;  // 0 for a borrowed buffer, whose contents may change
  std::shared_ptr<detail::Graph> graph_;
  int node_ = 0;
};

using Tensors = std::vector<Tensor>;

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace lamina
LAMINA_END_PUBLIC
