#pragma once

#include "backends/cpu/kernels/strided_loop.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "core/memory.hpp"

namespace lamina::detail::cpu {

/// A formula is interpreted, on a stretch of elements that is long enough to hide that, yet stays in registers.
/// Operands that are neither adjacent floats nor scalars are first written out, a tile at a time.
class FormulaEvaluator {
 public:
  static constexpr std::int64_t tileElements = 1024;
  static constexpr std::size_t maxOperands = native::Formula::maxOperands;
  static constexpr std::size_t maxSteps = native::Formula::maxSteps;

  /// One thread's values for the tile at hand.
  struct Workspace {
    /// The part of an operand that its buffer holds. One that is broadcast needs writing out only once.
    struct Held {
      std::int64_t start = 0;
      std::int64_t rows = 0;
      std::int64_t columns = 0;
    };

    Workspace() {}  // NOLINT(modernize-use-equals-default): `Workspace()` would then zero the buffers

    /// One for each operand and one for the result, with a cache line to spare.
    alignas(bufferAlignment) std::array<std::array<float, tileElements + 16>, maxOperands + 1> buffers;
    alignas(bufferAlignment) std::array<std::array<float, simd::Slot::temporaryLength>, maxSteps> temporaries;
    std::array<Held, maxOperands> held;
  };

  FormulaEvaluator(const native::Formula& formula, const Signature& signature);

  /// Writes all the result.
  void operator()(const Launch& launch) const;

  /// Gives some of its elements, as floats.
  void evaluate(const Launch& launch, std::int64_t first, std::int64_t count, float* target,
                Workspace& workspace) const;

 private:
  const float* writeOut(const Launch& launch, const StridedLoop::Tile& tile, std::size_t operand,
                        Workspace& workspace) const;
  void compute(const Launch& launch, const StridedLoop::Tile& tile, float* result, Workspace& workspace) const;

  simd::Elementwise routines_ = simd::elementwise();
  simd::Convert convert_ = simd::conversion();
  std::vector<simd::Instruction> program_;
  std::size_t steps_;
  std::vector<DType> dtypes_;
  StridedLoop loop_;
  std::vector<Encoding> encodings_;
  Encoding resultEncoding_;
  std::array<bool, maxOperands> areFar_{};
  bool isResultFar_;
};

/// The kernel of a formula with one step, which reads all the operands.
Kernel formulaKernel(const native::Formula::Function& function, const Signature& signature);

}  // namespace lamina::detail::cpu
