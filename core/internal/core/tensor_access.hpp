#pragma once

#include <lamina/core/error.hpp>
#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <memory>
#include <utility>

namespace lamina::detail {

/// Elements that lie in a device's own memory, or in another form.
class RemoteElements {
 public:
  virtual ~RemoteElements() = default;
  /// A copy that the host can read, made at the first call.
  virtual const void* fetch() const = 0;
};

/// Some of a tensor's elements.
struct PartialValues {
  Tensor values;   ///< With a 1 in the place of each of the others
  Tensor isKnown;  ///< Booleans of the same shape
};

/// The private side of Tensor, which holds values, stands for a node of a Graph, or is a bare type.
struct TensorAccess {
  /// A tensor that has only a type. Ops on it infer types, and record nothing.
  static Tensor abstract(const TensorType& type) { return Tensor(type); }
  /// A bare type with a note of some of its elements, which ops do not pass on.
  static Tensor annotated(PartialValues known) {
    Tensor tensor(known.values.type());
    tensor.data_ = std::make_shared<const PartialValues>(std::move(known));
    return tensor;
  }
  /// Null for any other tensor.
  static const PartialValues* annotation(const Tensor& tensor) {
    return tensor.hasValues_ ? nullptr : static_cast<const PartialValues*>(tensor.data_.get());
  }
  static Tensor traced(std::shared_ptr<Graph> graph, int node);
  /// A tensor that owns `data`, which nothing may change from now on.
  static Tensor adopt(const TensorType& type, std::shared_ptr<const void> data,
                      std::uint64_t storageId = newStorageId());
  static Tensor adoptRemote(const TensorType& type, std::shared_ptr<const RemoteElements> elements,
                            std::uint64_t storageId = newStorageId());
  static Tensor withStorageId(Tensor tensor, std::uint64_t storageId) {
    tensor.storageId_ = storageId;
    return tensor;
  }

  /// The same elements in another shape.
  static Tensor reshaped(Tensor tensor, const Shape& shape);
  /// `count` of its slices along axis 0, from number `first` on, as a view that must not outlast it.
  static Tensor rows(const Tensor& tensor, std::int64_t first, std::int64_t count);
  /// The tensor itself, or a copy if it wraps a caller's buffer.
  static Tensor owned(const Tensor& tensor);

  static const void* data(const Tensor& tensor) { return tensor.dataAs(tensor.dtype()); }
  /// What keeps the elements, wherever they are.
  static const std::shared_ptr<const void>& storage(const Tensor& tensor) { return tensor.data_; }
  static const RemoteElements* remote(const Tensor& tensor) {
    return tensor.isRemote_ ? static_cast<const RemoteElements*>(tensor.data_.get()) : nullptr;
  }
  /// A count, so it never has the highest two bits set.
  static std::uint64_t newStorageId();
  /// Equal only for tensors whose elements are sure to be equal.
  static std::uint64_t storageId(const Tensor& tensor) { return tensor.storageId_; }
  static const std::shared_ptr<Graph>& graph(const Tensor& tensor) { return tensor.graph_; }
  static int node(const Tensor& tensor) { return tensor.node_; }
};

/// Calls `visit` with a zero of the C++ type that `dtype` stands for.
template <class Visit>
decltype(auto) visitNumeric(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::Bool: return visit(false);
    case DType::Int32: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::Float32: return visit(0.0F);
    case DType::String: break;
  }
  throw ValueError("expected numbers, but got a tensor of strings");
}

}  // namespace lamina::detail
