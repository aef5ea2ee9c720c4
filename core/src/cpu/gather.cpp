#include "core/fail.hpp"
#include "core/memory.hpp"
#include "cpu/kernel.hpp"

#include <algorithm>
#include <span>

namespace lamina::detail::cpu {

Kernel prepare(const op::Gather& op, const Signature& signature) {
  const TensorType& table = signature.operands[0];
  const std::int64_t outer = table.shape.slice(0, op.axis).elementCount();
  const std::int64_t size = table.shape[op.axis].value();
  const std::int64_t rowBytes = byteCount({table.shape.slice(op.axis + 1), table.dtype});
  const std::int64_t count = signature.operands[1].shape.elementCount();
  return {[=](const Launch& launch) {
    const std::span indices(launch.operand<std::int64_t>(1), count);
    for (const std::int64_t index : indices) {
      if (index < -size || index >= size) {
        fail<ValueError>("the index {} is out of range for a size of {}", index, size);
      }
    }
    launch.pool->forEach(outer * count, rowBytes / 16 + 1, [&](std::int64_t row) {
      const std::int64_t source = row / count * size + (indices[row % count] + size) % size;
      std::copy_n(launch.operand<std::byte>(0) + source * rowBytes, rowBytes,
                  launch.result<std::byte>() + row * rowBytes);
    });
  }};
}

}  // namespace lamina::detail::cpu
