// Arrays that need not fit in memory.
#pragma once

#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace lamina::detail {

/// An array that is read a few rows at a time, by one thread. A row is one place along its first axis.
class Rows {
 public:
  explicit Rows(TensorType type) : type_(type) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  const TensorType& type() const { return type_; }
  std::int64_t count() const { return type_.shape[0].value(); }

  /// The result may be a view that lasts only as long as this object.
  virtual Tensor read(std::int64_t first, std::int64_t count) = 0;

  virtual Tensor pick(std::span<const std::int64_t> rows);
  virtual Tensor readAll();

  /// False where going back to a row costs far more than reading it.
  virtual bool readsInAnyOrder() const { return true; }

 private:
  TensorType type_;
};

using RowsPtr = std::shared_ptr<Rows>;
using RowsList = std::vector<RowsPtr>;

RowsPtr rowsOf(Tensor tensor);
RowsList rowsOf(const Tensors& tensors);

Tensors readAll(const RowsList& arrays);
/// An array without rows stands for an input that is left out, and is in every batch.
Tensors readBatch(const RowsList& arrays, std::int64_t first, std::int64_t count);

/// Tensors with the arrays' types, and no elements.
Tensors abstractOf(const RowsList& arrays);

}  // namespace lamina::detail
