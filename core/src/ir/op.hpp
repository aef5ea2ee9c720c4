// The primitive operations. Each back end has one kernel for each, and everything in `lamina::ops` is made of them.
#pragma once

#include "core/text.hpp"
#include "ir/view.hpp"

#include <lamina/core/ops/pad.hpp>
#include <lamina/core/spatial.hpp>
#include <lamina/core/tensor.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

namespace lamina::detail::op {

struct Input {};

struct Constant {
  Tensor value;
};

/// A function of each float.
struct Unary {
  static constexpr std::string_view name = "elementwise";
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
  static constexpr std::string_view name = "elementwise";
  enum class Kind : std::uint8_t { Add, Subtract, Multiply, Divide, Maximum, Minimum, FloorDivide, Mod, Power, Atan2 };
  Kind kind{};

  /// Whether it takes only an instruction or two.
  bool isCheap() const { return kind <= Kind::Minimum; }
};

struct Compare {
  static constexpr std::string_view name = "compare";
  enum class Kind : std::uint8_t { Equal, Less, LessEqual };
  Kind kind{};
};

/// Operands: a condition, the value where it holds, and the value elsewhere.
struct Select {
  static constexpr std::string_view name = "select";
};

/// Elementwise ops, fused. It gives floats, and takes floats and booleans, which are 0 and 1 within it.
struct Formula {
  static constexpr std::string_view name = "elementwise";
  static constexpr std::size_t maxOperands = 9;
  static constexpr std::size_t maxSteps = 16;

  using Function = std::variant<Unary, Binary, Compare, Select>;
  struct Step {
    Function function;
    std::vector<int> arguments;  ///< The operands are numbered first, and then the steps
  };
  std::vector<View> views;  ///< Of each operand, in the result's shape
  std::vector<Step> steps;  ///< The last gives the result
};

struct Cast {
  static constexpr std::string_view name = "cast";
  DType dtype{};
  bool givesIds = false;  ///< See `toIds`
};

struct Reshape {
  Shape shape;
  bool stopsGradient = false;
};

struct Transpose {
  static constexpr std::string_view name = "transpose";
  std::vector<int> axes;
};

struct Broadcast {
  static constexpr std::string_view name = "broadcast";
  Shape shape;
};

/// Along each axis, `shape[axis]` elements from `starts[axis]` on, `steps[axis]` apart.
struct Slice {
  static constexpr std::string_view name = "slice";
  Shape shape;
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> steps;
};

/// Operands: the input, and int64 indices into one of its axes.
struct Gather {
  static constexpr std::string_view name = "gather";
  int axis = 0;
};

/// The transpose of Gather: its operands are float slices, and the indices at which they are added to zeros.
struct ScatterAdd {
  static constexpr std::string_view name = "scatter";
  int axis = 0;
};

struct Concat {
  static constexpr std::string_view name = "concatenate";
  int axis = 0;
};

struct Pad {
  static constexpr std::string_view name = "pad";
  std::vector<Margin> margins;  ///< For every axis
  PadMode mode = PadMode::Constant;
  float value = 0;
};

/// Reduces the adjacent axes [first, last) to size 1.
struct Reduce {
  static constexpr std::string_view name = "reduce";
  enum class Kind : std::uint8_t { Sum, Mean, Max, Min, Product };
  Kind kind{};
  int first = 0;
  int last = 0;
};

/// See `sumAcross`.
struct SumAcross {
  static constexpr std::string_view name = "sum across";
  std::function<void(std::span<float>)> sum;
};

// These three work along the last axis.
struct Softmax {
  static constexpr std::string_view name = "softmax";
  bool logarithm = false;
};
struct CumSum {
  static constexpr std::string_view name = "cumsum";
};
struct Sort {
  static constexpr std::string_view name = "sort";
};

/// Interpolates one axis to `size` elements.
struct Resize {
  static constexpr std::string_view name = "resize";
  int axis = 0;
  Dim size;
  Interpolation interpolation{};
  bool halfPixelCenters = true;
  bool antialias = false;
};

/// See the functions of these names in core/text.hpp.
struct Text {
  static constexpr std::string_view name = "text";
  enum class Kind : std::uint8_t { LookUp, Spell, TokenIds, TokenCounts };
  Kind kind{};
  TokenTablePtr table{};
  Tokenizer tokenizer{};
  std::int64_t filler = 0;
};

struct Hash {
  static constexpr std::string_view name = "hash";
  std::int64_t buckets = 1;
  Salt salt{};
  bool crosses = false;
};

/// See `randomUniform`. After the key, its operands are the steps of the loops around it.
struct Random {
  static constexpr std::string_view name = "random";
  Shape shape;
  std::optional<std::int64_t> seed;
  int stream = 0;
};

/// A loop. Its operands, and its body's inputs, are the carries, the sequences, and then what the body takes from
/// outside. Its result is flat: the last carries, and then each of the body's other outputs for all the steps.
struct Scan {
  static constexpr std::string_view name = "scan";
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
  static constexpr std::string_view name = "matmul";
  Epilogue epilogue{};
  // Transposes of the operands that are read in place. The left one's rows are contiguous.
  std::optional<View> left{};
  std::optional<View> right{};
};

/// Operands: the input, and a kernel of shape (sizes..., channels / groups, filters).
struct Conv {
  static constexpr std::string_view name = "conv";
  Window window;
  Epilogue epilogue{};
  bool isGradient = false;
};

/// Operands: the input, and a kernel of shape (sizes..., filters, channels). The window's padding is cut off the
/// result, or added to it where it is negative.
struct ConvTranspose {
  static constexpr std::string_view name = "transposed conv";
  Window window;
  Epilogue epilogue{};
};

/// Operands: the input of a convolution, and its result's cotangent. Gives the gradient of its kernel.
struct KernelGradient {
  static constexpr std::string_view name = "kernel gradient";
  Window window;
  std::int64_t groupChannels = 1;
};

/// Padding takes no part in the maximum or the average.
struct Pool {
  static constexpr std::string_view name = "pool";
  enum class Kind : std::uint8_t { Max, Average };
  Kind kind{};
  Window window;
};

/// Convolutions and pools, each of which reads the one before. Operands: the first one's input, and then the others of
/// each in turn.
struct Chain {
  static constexpr std::string_view name = "chain";
  static constexpr std::size_t maxLinks = 8;
  static constexpr std::int64_t cacheBytes = 512 << 10;  ///< Of a core's second level, on the low side
  static constexpr std::int64_t fewestPixels = 48;       ///< That repay a product's reading its weights

  struct Link {
    std::variant<Conv, Pool> op;
    Shape result;
    int operands = 0;  ///< Besides its input

    const Window& window() const {
      return std::visit([](const auto& kind) -> const Window& { return kind.window; }, op);
    }
  };
  std::vector<Link> links;
  double flops = 0;
  std::shared_ptr<const std::string> firstOrigin{};
};

/// Operands: the input of a max pool without padding, its result, and that result's cotangent. In each window, the
/// first of the largest elements takes the cotangent.
struct MaxPoolGradient {
  static constexpr std::string_view name = "pool gradient";
  Window window;
};

}  // namespace lamina::detail::op

namespace lamina::detail {

using Op = std::variant<op::Input, op::Constant, op::Unary, op::Binary, op::Compare, op::Select, op::Formula, op::Cast,
                        op::Reshape, op::Transpose, op::Broadcast, op::Slice, op::Gather, op::ScatterAdd, op::Text,
                        op::Hash, op::Concat, op::Pad, op::Scan, op::Reduce, op::Softmax, op::CumSum, op::Sort,
                        op::Resize, op::Random, op::MatMul, op::Conv, op::ConvTranspose, op::KernelGradient, op::Pool,
                        op::Chain, op::MaxPoolGradient, op::SumAcross>;

}  // namespace lamina::detail
