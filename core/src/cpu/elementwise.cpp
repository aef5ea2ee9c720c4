#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "cpu/scalar.hpp"
#include "cpu/simd/routines.hpp"
#include "cpu/strided_loop.hpp"

#include <algorithm>
#include <array>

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
  return {[loop = StridedLoop::elementwise(signature), function](const Launch& launch) {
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

Kernel prepare(const op::Unary& op, const Signature& signature) {
  return {[op, count = signature.result.shape.elementCount(), map = simd::elementwise().map](const Launch& launch) {
    constexpr std::int64_t chunk = 4096;
    launch.pool->forRanges(divideRoundingUp(count, chunk), chunk, [&](std::int64_t first, std::int64_t last) {
      const std::int64_t start = first * chunk;
      map(op, launch.operand(0) + start, launch.result() + start, std::min(last * chunk, count) - start);
    });
  }};
}

Kernel prepare(const op::Binary& op, const Signature& signature) {
  if (signature.result.dtype != DType::Float32 || !simd::canZip(op.kind)) {
    return visitNumeric(signature.result.dtype, [&]<class T>(T) {
      return mapElements<T, T, T>(signature, [op](T left, T right) { return combine(op.kind, left, right); });
    });
  }
  return {[op, loop = StridedLoop::elementwise(signature), zip = simd::elementwise().zip](const Launch& launch) {
    loop.forEachTile(*launch.pool, [&](const Tile& tile) {
      const auto operand = [&](std::size_t index) {
        return simd::ZipOperand{launch.operand(index) + tile.start[index + 1], tile.rowStep[index + 1],
                                tile.columnStep[index + 1] == 0};
      };
      zip(op.kind, {operand(0), operand(1), launch.result() + tile.start[0], tile.rowStep[0], tile.rows, tile.columns});
    });
  }};
}

Kernel prepare(const op::Compare& op, const Signature& signature) {
  return visitNumeric(signature.operands[0].dtype, [&]<class T>(T) {
    return mapElements<bool, T, T>(signature, [op](T left, T right) {
      if (op.kind == op::Compare::Kind::Equal) return left == right;
      return op.kind == op::Compare::Kind::Less ? left < right : left <= right;
    });
  });
}

Kernel prepare(const op::Select& /*op*/, const Signature& signature) {
  return visitNumeric(signature.result.dtype, [&]<class T>(T) {
    return mapElements<T, unsigned char, T, T>(
        signature, [](unsigned char holds, T ifTrue, T ifFalse) { return holds != 0 ? ifTrue : ifFalse; });
  });
}

Kernel prepare(const op::Cast& op, const Signature& signature) {
  return visitNumeric(signature.operands[0].dtype, [&]<class From>(From) {
    return visitNumeric(op.dtype, [&]<class To>(To) {
      return mapElements<To, From>(signature, [](From value) { return convert<To>(value); });
    });
  });
}

Kernel prepare(const op::Random& op, const Signature& /*signature*/) {
  return {[op](const Launch& launch) {
    const auto* key = launch.operand<std::int64_t>(0);
    const std::uint64_t seed = randomBits(randomBits(op.seed.value_or(key[0]), key[1]), op.stream);
    launch.pool->forEach(op.shape.elementCount(), 4,
                         [&](std::int64_t index) { launch.result()[index] = unitInterval(randomBits(seed, index)); });
  }};
}

}  // namespace lamina::detail::cpu
