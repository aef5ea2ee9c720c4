// Moving elements between Tensors and the host's buffers.
#pragma once

#include <lamina/core/tensor.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

/// The tensor's elements as a kernel reads them, which for strings differs from how a Tensor holds them.
std::shared_ptr<const void> kernelView(const Tensor& tensor);

/// The other way round. It takes over the memory, unless that points to strings, which it copies.
Tensor fromKernelView(const TensorType& type, std::shared_ptr<const void> memory);

/// Joins tensors along their first axis, as they arrive.
class TensorAssembly {
 public:
  /// If the pieces come to so many `rows`, their elements are moved only once.
  explicit TensorAssembly(std::int64_t rows) : expectedRows_(rows) {}

  void append(const Tensor& piece);
  Tensor finish();

 private:
  std::int64_t expectedRows_;
  std::optional<TensorType> type_;
  std::vector<std::byte> bytes_;
  std::vector<std::string> strings_;
};

}  // namespace lamina::detail
