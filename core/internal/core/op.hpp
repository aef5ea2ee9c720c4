// The operations that everything in `lamina::ops` is made of. A device has a kernel for each plain one. A composite is
// defined in plain ops, in ops/composites.hpp, so a kernel for it is a matter of speed alone.
#pragma once

#include "core/narrowing.hpp"
#include "core/text.hpp"
#include "core/visibility.hpp"

#include <lamina/core/ops/layout.hpp>
#include <lamina/core/ops/pad.hpp>
#include <lamina/core/spatial.hpp>
#include <lamina/core/tensor.hpp>

#include <any>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

namespace lamina::detail::op {

struct Input {
  static constexpr std::string_view name = "input";
};

struct Constant {
  static constexpr std::string_view name = "constant";
  Tensor value;
};

/// A node stands for the first result of its op. This stands for a later one of its operand's.
struct Result {
  static constexpr std::string_view name = "result";
  std::size_t index = 1;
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
    Mish,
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

struct Cast {
  static constexpr std::string_view name = "cast";
  DType dtype{};
  bool givesIds = false;  ///< See `toIds`
};

struct Reshape {
  static constexpr std::string_view name = "reshape";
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
  Shape shape{};
  std::vector<std::int64_t> starts{};
  std::vector<std::int64_t> steps{};
  std::vector<Range> asWritten{};  ///< Which also tell what it would take of an operand with other sizes
};

/// Operands: the input, and int64 indices into one of its axes.
struct Gather {
  static constexpr std::string_view name = "gather";
  int axis = 0;
  bool countsFromEnd = true;  ///< Otherwise a negative index is out of range
};

/// Operands: the input, indices as for Gather, and the slices that replace those that it would take. No index may be
/// negative. Of equal ones, the last wins.
struct Put {
  static constexpr std::string_view name = "put";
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

// These two work along the last axis.
struct CumSum {
  static constexpr std::string_view name = "cumsum";
};
struct Sort {
  static constexpr std::string_view name = "sort";
  bool givesOrder = false;  ///< The int32 positions of the sorted elements, in their place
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
  enum class Kind : std::uint8_t { LookUp, Spell, TokenIds, TokenCounts, EncodeRows };
  Kind kind{};
  TokenTablePtr table{};
  Tokenizer tokenizer{};
  std::int64_t filler = 0;
  std::shared_ptr<const TextEncoder> encoder{};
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
/// outside. Its results are the last carries, and then each of the body's other outputs for all the steps.
struct Scan {
  static constexpr std::string_view name = "scan";
  std::shared_ptr<const Graph> body;
  Dim steps;
  std::size_t carries = 0;
  std::size_t sequences = 0;
  bool isReversed = false;  ///< It starts at the end of the sequences, both those that it reads and those that it makes
};

/// How a window moves along one spatial axis of a tensor whose channels are last.
struct WindowAxis {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  Margin padding{};

  std::int64_t extent() const { return std::int64_t{size - 1} * dilation + 1; }
  friend bool operator==(const WindowAxis&, const WindowAxis&) = default;
};

using Window = std::vector<WindowAxis>;

struct MatMul {
  static constexpr std::string_view name = "matmul";
  Narrowing narrowing{};
};

/// Operands: the input, and a kernel of shape (sizes..., channels / groups, filters).
struct Conv {
  static constexpr std::string_view name = "conv";
  Window window;
  bool isGradient = false;
  Narrowing narrowing{};
  bool usesCudnn = true;  ///< On a GPU
};

/// Operands: the input, and a kernel of shape (sizes..., filters, channels). The window's padding is cut off the
/// result, or added to it where it is negative.
struct ConvTranspose {
  static constexpr std::string_view name = "transposed conv";
  Window window;
  Narrowing narrowing{};
  bool usesCudnn = true;
};

/// Operands: the input of a convolution, and its result's cotangent. Gives the gradient of its kernel.
struct KernelGradient {
  static constexpr std::string_view name = "kernel gradient";
  Window window;
  std::int64_t groupChannels = 1;
  bool usesCudnn = true;
};

/// Padding takes no part in the maximum or the average.
struct Pool {
  static constexpr std::string_view name = "pool";
  enum class Kind : std::uint8_t { Max, Average };
  Kind kind{};
  Window window;
};

/// Operands: the input of a max pool, its result, and that result's cotangent. In each window, the
/// first of the largest elements takes the cotangent.
struct MaxPoolGradient {
  static constexpr std::string_view name = "pool gradient";
  Window window;
};

// The composites.

/// Along the last axis.
struct Softmax {
  static constexpr std::string_view name = "softmax";
  bool logarithm = false;
};

/// The gradient of an average pool's input, from its cotangent, or with a kernel as the second operand that of a
/// depthwise convolution's.
struct WindowGradient {
  static constexpr std::string_view name = "window gradient";
  Window window;
  Shape input;
  bool usesCudnn = true;
};

/// The gradient of the input of a Resize, whose axis has `inputSize` elements.
struct ResizeGradient {
  static constexpr std::string_view name = "resize gradient";
  Resize of;
  std::int64_t inputSize = 0;
};

/// See `ops::rfft`. Results: the real parts and the imaginary ones.
struct RealFourier {
  static constexpr std::string_view name = "fourier";
};

/// See `normalize`. Operands: the input, and then the scale and the shift if it has them. Results: the output, and
/// the moments.
struct Normalization {
  static constexpr std::string_view name = "normalization";
  std::vector<int> axes;
  float epsilon = 0;
  bool isCentred = true;
  bool hasScale = false;
  bool hasShift = false;
};

/// See `attend`. Operands: the queries, the keys, the values, the masks, and with dropout those of its `draws`.
struct Attention {
  static constexpr std::string_view name = "attention";
  static constexpr std::size_t firstMask = 3;
  Visibility visibility;
  std::size_t masks = 0;
  float dropout = 0;
  Random draws{};
};

/// Operands: those of the attention, and then its cotangent. Results: the gradients of its first three.
struct AttentionGradient {
  static constexpr std::string_view name = "attention gradient";
  Attention of;
};

/// See `recur`. Operands: the sequence, the two kernels, the bias if it has one, the carries, and the mask if it has
/// one. Results: the last carries, and then the outputs of all the steps if it gives those.
struct Recurrence {
  static constexpr std::string_view name = "recurrence";
  bool isLstm = false;  ///< Or else a GRU
  bool hasBias = false;
  bool hasMask = false;
  bool zeroesMaskedOutput = false;
  bool givesSequence = false;
};

/// A graph as one op.
struct Call {
  static constexpr std::string_view name = "call";
  std::shared_ptr<const Graph> body;
};

/// An op that a device's passes have made, and that only this device knows.
struct Native {
  static constexpr std::string_view name = "native";
  std::any op;
  double flops = 0;  ///< Of the ops that it replaces
};

}  // namespace lamina::detail::op

namespace lamina::detail {

using Op =
    std::variant<op::Input, op::Constant, op::Result, op::Unary, op::Binary, op::Compare, op::Select, op::Cast,
                 op::Reshape, op::Transpose, op::Broadcast, op::Slice, op::Gather, op::Put, op::ScatterAdd, op::Text,
                 op::Hash, op::Concat, op::Pad, op::Scan, op::Reduce, op::CumSum, op::Sort, op::Resize, op::Random,
                 op::MatMul, op::Conv, op::ConvTranspose, op::KernelGradient, op::Pool, op::MaxPoolGradient,
                 op::SumAcross, op::Softmax, op::Normalization, op::Attention, op::AttentionGradient, op::Recurrence,
                 op::WindowGradient, op::ResizeGradient, op::RealFourier, op::Call, op::Native>;

inline std::string_view nameOf(const Op& op) {
  return std::visit([]<class Kind>(const Kind&) { return Kind::name; }, op);
}

template <class Kind, class... Kinds>
inline constexpr bool isAnyOf = (std::same_as<Kind, Kinds> || ...);

}  // namespace lamina::detail
