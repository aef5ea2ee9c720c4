// These have a thread for each element of the result.
#pragma once

#include "backends/cuda/kernels/memory.hpp"
#include "core/ids.hpp"
#include "core/random.hpp"
#include "ir/formula.hpp"

namespace lamina::detail::cuda::kernels {

LAMINA_ON_ANY_DEVICE inline float valueOf(const op::Unary& function, float x) {
  const auto clip = [](float value, float low, float high) { return value < low ? low : value > high ? high : value; };
  const auto softplus = [x] { return x > 20 ? x : std::log1p(std::exp(x)); };
  constexpr float halfRootOfTwo = 0.70710678F;
  using Kind = op::Unary::Kind;
  switch (function.kind) {
    case Kind::Abs: return std::abs(x);
    case Kind::Sqrt: return std::sqrt(x);
    case Kind::Exp: return std::exp(x);
    case Kind::Log: return std::log(x);
    case Kind::Log1p: return std::log1p(x);
    case Kind::Expm1: return std::expm1(x);
    case Kind::Sin: return std::sin(x);
    case Kind::Cos: return std::cos(x);
    case Kind::Erf: return std::erf(x);
    case Kind::Floor: return std::floor(x);
    case Kind::Round: return std::rint(x);
    case Kind::Tanh: return std::tanh(x);
    case Kind::Sigmoid: return 1 / (1 + std::exp(-x));
    case Kind::Softplus: return softplus();
    case Kind::Silu: return x / (1 + std::exp(-x));
    case Kind::Mish: return x * std::tanh(softplus());
    case Kind::Gelu: return x * (std::erfc(-x * halfRootOfTwo) / 2);
    case Kind::HardSilu: return x * clip(x / 6 + 0.5F, 0, 1);
    case Kind::HardSigmoid: return clip(function.alpha * x + 0.5F, 0, 1);
    case Kind::LeakyRelu: return x < 0 ? function.alpha * x : x;
    case Kind::Elu: return x < 0 ? function.alpha * std::expm1(x) : x;
    case Kind::Clip: break;
  }
  return clip(x, function.alpha, function.beta);
}

/// One elementwise op, as a kernel can hold it.
struct Function {
  enum class Kind : std::uint8_t { Unary, Binary, Compare, Select, Cast };

  Kind kind{};
  op::Binary binary{};
  op::Compare compare{};
  op::Unary unary{};

  template <class T>
  LAMINA_ON_ANY_DEVICE bool holdsFor(T left, T right) const {
    if (compare.kind == op::Compare::Kind::Equal) return left == right;
    return compare.kind == op::Compare::Kind::Less ? left < right : left <= right;
  }
};

/// See FusedFormula.
struct Formula {
  struct Step {
    Function function;
    std::array<std::uint8_t, 3> arguments;
  };

  Extent extent{};
  int operandCount = 0;
  int stepCount = 0;
  std::array<Layout, FusedFormula::maxOperands> layouts{};
  std::array<bool, FusedFormula::maxOperands> isBoolean{};
  std::array<Step, FusedFormula::maxSteps> steps{};

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const PerAxis position = extent.positionOf(element);
    std::array<float, FusedFormula::maxOperands + FusedFormula::maxSteps> values;
    for (int index = 0; index < operandCount; ++index) {
      const std::int64_t at = layouts[index].offsetOf(position, extent.rank);
      values[index] = isBoolean[index] ? convert<float>(memory.operand<bool>(index)[at]) : memory.operand(index)[at];
    }
    float latest = 0;
    for (int index = 0; index < stepCount; ++index) {
      const auto& [function, arguments] = steps[index];
      const float first = values[arguments[0]];
      const float second = values[arguments[1]];
      switch (function.kind) {
        case Function::Kind::Unary: latest = valueOf(function.unary, first); break;
        case Function::Kind::Binary: latest = combine(function.binary.kind, first, second); break;
        case Function::Kind::Compare: latest = convert<float>(function.holdsFor(first, second)); break;
        default: latest = first != 0 ? second : values[arguments[2]];
      }
      values[operandCount + index] = latest;
    }
    memory.result()[element] = latest;
  }
};

/// One op that is not in a formula, on any numbers.
struct Elementwise {
  Function function{};
  DType dtype{};  ///< Of the last operand
  DType resultDtype{};
  Extent extent{};
  std::array<Layout, 3> layouts{};

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const PerAxis position = extent.positionOf(element);
    withType(dtype, [&]<class T>(T) {
      const auto at = [&](int index) { return layouts[index].offsetOf(position, extent.rank); };
      const auto read = [&](int index) { return memory.operand<T>(index)[at(index)]; };
      switch (function.kind) {
        case Function::Kind::Binary:
          memory.result<T>()[element] = combine(function.binary.kind, read(0), read(1));
          break;
        case Function::Kind::Compare: memory.result<bool>()[element] = function.holdsFor(read(0), read(1)); break;
        case Function::Kind::Select: memory.result<T>()[element] = read(memory.operand<bool>(0)[at(0)] ? 1 : 2); break;
        default: withType(resultDtype, [&]<class To>(To) { memory.result<To>()[element] = convert<To>(read(0)); });
      }
    });
  }
};

/// See `toIds`. It has no result.
struct CheckIds {
  const std::string* origin = nullptr;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const float value = memory.operand(0)[element];
    if (!mayBeId(value)) memory.fault->note({.kind = Fault::NotWhole, .value = value, .origin = origin});
  }
};

/// See op::Random.
struct Random {
  bool hasSeed = false;
  std::int64_t seed = 0;
  int stream = 0;
  int loops = 0;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const auto* const key = memory.operand<std::int64_t>(0);
    std::uint64_t bits = randomBits(randomBits(hasSeed ? seed : key[0], key[1]), stream);
    for (int loop = 1; loop <= loops; ++loop) bits = randomBits(bits, *memory.operand<std::int32_t>(loop));
    memory.result()[element] = unitInterval(randomBits(bits, element));
  }
};

}  // namespace lamina::detail::cuda::kernels
