// Moving elements between Tensors and an Executor's buffers.
#pragma once

#include <lamina/core/tensor.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace lamina::detail {

/// The tensor's elements as a kernel reads them, which for strings differs from how a Tensor holds them.
std::shared_ptr<const void> kernelView(const Tensor& tensor);

/// Copies `count` elements, from number `first` on. Strings are not copied, so `source` must outlast the run.
void stage(const Tensor& source, std::int64_t first, std::int64_t count, void* buffer);

/// Builds a tensor from buffers, joined along their first axis.
class TensorAssembly {
 public:
  void append(const TensorType& type, const void* buffer);
  Tensor finish();

 private:
  std::optional<TensorType> type_;
  std::vector<std::byte> bytes_;
  std::vector<std::string> strings_;
};

}  // namespace lamina::detail
