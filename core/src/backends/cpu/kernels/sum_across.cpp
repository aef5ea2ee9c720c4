#include "backends/cpu/kernel.hpp"

#include <algorithm>

namespace lamina::detail::cpu {

Kernel prepare(const op::SumAcross& op, const Signature& signature) {
  return {[op, count = signature.result.shape.elementCount()](const Launch& launch) {
    op.sum({launch.result(), std::copy_n(launch.operand(0), count, launch.result())});
  }};
}

}  // namespace lamina::detail::cpu
