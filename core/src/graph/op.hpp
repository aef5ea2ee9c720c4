// The primitive operations. Each back end has one kernel for each, and everything in `lamina::ops` is made of them.
#pragma once

#include "core/text.hpp"

#include <lamina/core/ops/pad.hpp>
#include <lamina/core/spatial.hpp>
#include <lamina/core/tensor.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <variant>
#include <vector>

namespace lamina::detail::op {

struct Input {};

struct Constant {
  Tensor value;
};

/// A function of each float.
struct Unary {
  enum class Kind : std::uint8_t {
    Abs,
    Sqrt,
    Exp,
    Log,
    Log1p,
    Expm1,
    Sin,
    Cos,
    Erf,
    Floor,
    Round,
    Tanh,
    Sigmoid,
    Softplus,
    Silu,
    Gelu,
    HardSilu,
    HardSigmoid,  ///< clip(alpha * x + 0.5, 0, 1)
    LeakyRelu,    ///< x if positive, else alpha * x
    Elu,          ///< x if positive, else alpha * (exp(x) - 1)
    Clip          ///< to [alpha, beta]
  };
  Kind kind{};
  float alpha = 0;
  float beta = 0;
};

/// Arithmetic on two operands of one dtype, which broadcast. On booleans, Maximum is "or" and Minimum is "and".
struct Binary {
  enum class Kind : std::uint8_t { Add, Subtract, Multiply, Divide, Maximum, Minimum, FloorDivide, Mod, Power, Atan2 };
  Kind kind{};
};

struct Compare {
  enum class Kind : std::uint8_t { Equal, Less, LessEqual };
  Kind kind{};
};

/// Operands: a condition, the value where it holds, and the value elsewhere.
struct Select {};

struct Cast {
  DType dtype{};
};

struct Reshape {
  Shape shape;
  bool stopsGradient = false;
};

struct Transpose {
  std::vector<int> axes;
};

struct Broadcast {
  Shape shape;
};

/// Along each axis, `shape[axis]` elements from `starts[axis]` on, `steps[axis]` apart.
struct Slice {
  Shape shape;
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> steps;
};

/// Operands: the input, and int64 indices into one of its axes.
struct Gather {
  int axis = 0;
};

/// The transpose of Gather: its operands are float slices, and the indices at which they are added to zeros.
struct ScatterAdd {
  int axis = 0;
};

struct Concat {
  int axis = 0;
};

struct Pad {
  std::vector<Margin> margins;  ///< For every axis
  PadMode mode = PadMode::Constant;
  float value = 0;
};

/// Reduces the adjacent axes [first, last) to size 1.
struct Reduce {
  enum class Kind : std::uint8_t { Sum, Mean, Max, Min, Product };
  Kind kind{};
  int first = 0;
  int last = 0;
};

/// See `sumAcross`.
struct SumAcross {
  std::function<void(std::span<float>)> sum;
};

// These three work along the last axis.
struct Softmax {
  bool logarithm = false;
};
struct CumSum {};
struct Sort {};

/// Interpolates one axis to `size` elements.
struct Resize {
  int axis = 0;
  Dim size;
  Interpolation interpolation{};
  bool halfPixelCenters = true;
  bool antialias = false;
};

/// See the functions of these names in core/text.hpp.
struct Text {
  enum class Kind : std::uint8_t { LookUp, Spell, TokenIds, TokenCounts };
  Kind kind{};
  TokenTablePtr table{};
  Tokenizer tokenizer{};
  std::int64_t filler = 0;
};

struct Hash {
  std::int64_t buckets = 1;
  Salt salt{};
  bool crosses = false;
};

/// See `randomUniform`.
struct Random {
  Shape shape;
  std::optional<std::int64_t> seed;
  int stream = 0;
};

/// A loop. Its operands, and its body's inputs, are the carries, the sequences, and then what the body takes from
/// outside. Its result is flat: the last carries, and then each of the body's other outputs for all the steps.
struct Scan {
  std::shared_ptr<const Graph> body;
  std::size_t carries = 0;
  std::size_t sequences = 0;
};

/// Work fused into a product: activation(product * scale + bias + residual). `scale` and the bias have one value for
/// each element of the last axis. The bias and then the residual follow the product's own two operands.
struct Epilogue {
  std::optional<Tensor> scale{};  ///< Only where the weights are constant, so that it can be multiplied into them
  bool hasBias = false;
  bool hasResidual = false;
  std::optional<Unary> activation{};
};

/// How a window moves along one spatial axis of a tensor whose channels are last.
struct WindowAxis {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  Margin padding{};

  std::int64_t extent() const { return std::int64_t{size - 1} * dilation + 1; }
};

using Window = std::vector<WindowAxis>;

struct MatMul {
  Epilogue epilogue{};
};

/// Operands: the input, and a kernel of shape (sizes..., channels / groups, filters).
struct Conv {
  Window window;
  Epilogue epilogue{};
};

/// Operands: the input, and a kernel of shape (sizes..., filters, channels). The window's padding is cut off the
/// result, or added to it where it is negative.
struct ConvTranspose {
  Window window;
  Epilogue epilogue{};
};

/// Padding takes no part in the maximum or the average.
struct Pool {
  enum class Kind : std::uint8_t { Max, Average };
  Kind kind{};
  Window window;
};

/// Operands: the input of a max pool without padding, its result, and that result's cotangent. In each window, the
/// first of the largest elements takes the cotangent.
struct MaxPoolGradient {
  Window window;
};

}  // namespace lamina::detail::op

namespace lamina::detail {

using Op =
    std::variant<op::Input, op::Constant, op::Unary, op::Binary, op::Compare, op::Select, op::Cast, op::Reshape,
                 op::Transpose, op::Broadcast, op::Slice, op::Gather, op::ScatterAdd, op::Text, op::Hash, op::Concat,
                 op::Pad, op::Scan, op::Reduce, op::Softmax, op::CumSum, op::Sort, op::Resize, op::Random, op::MatMul,
                 op::Conv, op::ConvTranspose, op::Pool, op::MaxPoolGradient, op::SumAcross>;

}  // namespace lamina::detail
