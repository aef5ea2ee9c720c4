#include "backends/cpu/kernel.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "ir/resize_table.hpp"

#include <span>

namespace lamina::detail::cpu {

Kernel prepare(const op::Resize& op, const Signature& signature) {
  const Shape& input = signature.operands[0].shape;
  const std::int64_t outer = input.slice(0, op.axis).elementCount();
  const std::int64_t inner = input.slice(op.axis + 1).elementCount();
  const std::int64_t from = input[op.axis].value();
  const std::int64_t to = op.size.value();
  ResizeTable table(op, from);
  for (std::int64_t& source : table.sources) source *= inner;
  return {[=, blend = simd::windows().blend](const Launch& launch) {
    launch.pool->forEach(outer * to, inner * table.taps / 4, [&](std::int64_t row) {
      const std::int64_t first = row % to * table.taps;
      blend(launch.operand(0) + row / to * from * inner, std::span(table.sources).subspan(first, table.taps),
            &table.weights[first], launch.result() + row * inner, inner);
    });
  }};
}

}  // namespace lamina::detail::cpu
