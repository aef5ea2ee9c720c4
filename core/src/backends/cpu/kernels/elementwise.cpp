#include "backends/cpu/kernels/formula.hpp"
#include "backends/cpu/kernels/strided_loop.hpp"
#include "core/ids.hpp"
#include "core/tensor_access.hpp"
#include "ir/scalar.hpp"
#include "runtime/faults.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace lamina::detail::cpu {
namespace {

using Tile = StridedLoop::Tile;

/// A stretch of one operand's row. One that is broadcast along the row is written out, so that all are contiguous.
template <class T>
class Stretch {
 public:
  static constexpr std::int64_t longest = 256;

  Stretch() {}  // NOLINT(modernize-use-equals-default): `Stretch()` would then zero the array

  const T* read(const T* first, std::int64_t step, std::int64_t count) {
    if (step != 0) return first;
    std::fill_n(repeated_.begin(), count, *first);
    return repeated_.data();
  }

 private:
  std::array<T, longest> repeated_;
};

template <class Function, class Result, class... Operands>
void mapStretch(Function function, std::int64_t count, Result* result, const Operands*... operands) {
  for (std::int64_t index = 0; index < count; ++index) result[index] = function(operands[index]...);
}

/// A plain loop, which the compiler can vectorise, for the dtypes and ops that are not worth vector code by hand.
template <class Result, class... Operands, class Function>
Kernel mapElements(const Signature& signature, Function function) {
  constexpr std::int64_t tileElements = 8192;
  return {
      [loop = StridedLoop(elementwiseViews(signature), tileElements, tileElements), function](const Launch& launch) {
        [&]<std::size_t... Index>(std::index_sequence<Index...>) {
          loop.forEachTile(*launch.pool, [&](const Tile& tile) {
            for (std::int64_t row = 0; row < tile.rows; ++row) {
              for (std::int64_t column = 0; column < tile.columns; column += Stretch<Result>::longest) {
                const std::int64_t count = std::min(Stretch<Result>::longest, tile.columns - column);
                mapStretch(function, count, launch.result<Result>() + tile.at(0, row, column),
                           Stretch<Operands>().read(launch.operand<Operands>(Index) + tile.at(Index + 1, row, column),
                                                    tile.columnStep[Index + 1], count)...);
              }
            }
          });
        }(std::index_sequence_for<Operands...>());
      }};
}

}  // namespace

Kernel prepare(const op::Unary& op, const Signature& signature) { return formulaKernel(op, signature); }

Kernel prepare(const op::Binary& op, const Signature& signature) {
  if (signature.result.dtype == DType::Float32 && op.isCheap()) return formulaKernel(op, signature);
  return visitNumeric(signature.result.dtype, [&]<class T>(T) {
    // Ids and offsets are worth loops that do not ask for the kind.
    if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      using enum op::Binary::Kind;
      if (op.kind == Add)
        return mapElements<T, T, T>(signature, [](T left, T right) { return combine(Add, left, right); });
      if (op.kind == Multiply)
        return mapElements<T, T, T>(signature, [](T left, T right) { return combine(Multiply, left, right); });
    }
    return mapElements<T, T, T>(signature, [op](T left, T right) { return combine(op.kind, left, right); });
  });
}

Kernel prepare(const op::Compare& op, const Signature& signature) {
  return visitNumeric(signature.operands[0].dtype, [&]<class T>(T) {
    return mapElements<bool, T, T>(signature, [op](T left, T right) {
      if (op.kind == op::Compare::Kind::Equal) return left == right;
      return op.kind == op::Compare::Kind::Less ? left < right : left <= right;
    });
  });
}

Kernel prepare(const op::Select& op, const Signature& signature) {
  if (signature.result.dtype == DType::Float32) return formulaKernel(op, signature);
  return visitNumeric(signature.result.dtype, [&]<class T>(T) {
    return mapElements<T, unsigned char, T, T>(
        signature, [](unsigned char holds, T ifTrue, T ifFalse) { return holds != 0 ? ifTrue : ifFalse; });
  });
}

Kernel prepare(const op::Cast& op, const Signature& signature) {
  Kernel cast = visitNumeric(signature.operands[0].dtype, [&]<class From>(From) {
    return visitNumeric(op.dtype, [&]<class To>(To) {
      return mapElements<To, From>(signature, [](From value) { return convert<To>(value); });
    });
  });
  if (!op.givesIds) return cast;
  return {[run = std::move(cast.run), count = signature.operands[0].shape.elementCount()](const Launch& launch) {
    for (const float value : std::span(launch.operand(0), count)) {
      if (!mayBeId(value)) failAsNotAnId(value);
    }
    run(launch);
  }};
}

}  // namespace lamina::detail::cpu
