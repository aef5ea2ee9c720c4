// The ops that the CPU's passes make.
#pragma once

#include "core/graph.hpp"
#include "ir/formula.hpp"

#include <array>
#include <optional>
#include <variant>

namespace lamina::detail::cpu::native {

using Formula = FusedFormula;

/// A reduction of what a formula gives, which is then never stored.
struct Reduction {
  static constexpr std::string_view name = op::Reduce::name;
  Formula formula;
  op::Reduce reduce;
  Shape shape;  ///< Of the formula's result, as the reduction's axes count it
};

/// Two adjacent axes, the outer one first, that are resampled in one pass.
struct Resizes {
  static constexpr std::string_view name = op::Resize::name;
  using Step = std::variant<op::Resize, op::ResizeGradient>;
  std::array<Step, 2> steps;
};

/// A matrix in the panels that a product reads, for a loop that multiplies by it at every step.
struct Pack {
  static constexpr std::string_view name = "pack";
  View matrix;
};

/// Work fused into a product: activation(product * scale + bias + residual). `scale` and the bias have one value for
/// each element of the last axis. The bias and then the residual follow the product's own two operands.
struct Epilogue {
  std::optional<Tensor> scale{};  ///< Only where the weights are constant, so that it can be multiplied into them
  bool hasBias = false;
  bool hasResidual = false;
  std::optional<op::Unary> activation{};
};

// The plain ops of these names, with what can be fused into them.

struct MatMul {
  static constexpr std::string_view name = op::MatMul::name;
  Epilogue epilogue{};
  // Transposes of the operands that are read in place. The left one's rows are contiguous.
  std::optional<View> left{};
  std::optional<View> right{};
  bool isPacked = false;  ///< The right operand is a Pack, of a matrix with the shape of `right`
  Narrowing narrowing{};
};

struct Conv {
  static constexpr std::string_view name = op::Conv::name;
  op::Window window;
  Epilogue epilogue{};
  bool isGradient = false;
  Narrowing narrowing{};
};

struct ConvTranspose {
  static constexpr std::string_view name = op::ConvTranspose::name;
  op::Window window;
  Epilogue epilogue{};
  Narrowing narrowing{};
};

/// Convolutions and pools, each of which reads the one before. Operands: the first one's input, and then the others of
/// each in turn.
struct Chain {
  static constexpr std::string_view name = "chain";
  static constexpr std::size_t maxLinks = 8;
  static constexpr std::int64_t cacheBytes = 512 << 10;  ///< Of a core's second level, on the low side
  static constexpr std::int64_t fewestPixels = 48;       ///< That repay a product's reading its weights

  struct Link {
    std::variant<Conv, op::Pool> op;
    Shape result;
    int operands = 0;  ///< Besides its input

    const op::Window& window() const {
      return std::visit([](const auto& kind) -> const op::Window& { return kind.window; }, op);
    }
  };
  std::vector<Link> links;
  double flops = 0;
  std::shared_ptr<const std::string> firstOrigin{};
};

using Op = std::variant<Formula, Reduction, Resizes, Pack, MatMul, Conv, ConvTranspose, Chain>;

/// Nothing unless the op is one of these, or a plain product, which stands for one with nothing fused into it.
std::optional<Op> of(const detail::Op& op);

template <class Kind>
std::optional<Kind> as(const Node& node) {
  const std::optional<Op> op = of(node.op);
  return op && std::holds_alternative<Kind>(*op) ? std::optional(std::get<Kind>(*op)) : std::nullopt;
}

/// `flops` are those of the nodes that it replaces.
inline op::Native wrap(Op op, double flops) { return {std::move(op), flops}; }

}  // namespace lamina::detail::cpu::native
