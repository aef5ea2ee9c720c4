// The CPU back end. A kernel is prepared once for its shapes, and then runs without allocating.
#pragma once

#include "backends/cpu/encoding.hpp"
#include "backends/cpu/native.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "core/arithmetic.hpp"
#include "core/passes.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace lamina::detail::cpu {

/// What is known of an op's operands and result ahead of time.
struct Signature {
  std::vector<TensorType> operands{};
  std::vector<const Tensor*> constants{};  ///< For each operand, its value if that never changes
  TensorType result{};
  TensorTypes laterResults{};
  Passes passes{};  ///< For an op that has a graph inside it
  // Plain, unless `chooseEncodings` says otherwise.
  std::vector<Encoding> encodings{};
  Encoding resultEncoding{};

  Encoding encodingOf(std::size_t operand) const {
    return operand < encodings.size() ? encodings[operand] : Encoding();
  }
};

Signature signatureOf(const Graph& graph, const Node& node, const Passes& passes = {});

/// The memory for one run of a kernel. A result overlaps no operand, unless the kernel allows that.
struct Launch {
  const void* const* operands;
  void* output;
  void* scratch;
  ThreadPool* pool;
  /// Set on every other turn of a loop: a kernel may then start with the weights that it last read, still in cache.
  bool backwards = false;
  void* const* laterOutputs = nullptr;

  template <class T = float>
  const T* operand(std::size_t index) const {
    return static_cast<const T*>(operands[index]);
  }
  template <class T = float>
  T* result(std::size_t index = 0) const {
    return static_cast<T*>(index == 0 ? output : laterOutputs[index - 1]);
  }
};

struct Kernel {
  std::function<void(const Launch&)> run;
  std::int64_t scratchBytes = 0;
  std::vector<int> packedOperands{};        ///< Constants that the kernel has its own copy of, and will not read
  std::vector<int> overwritableOperands{};  ///< The first result may take the place of one of these
  std::string_view name{};                  ///< For profiles. By default it is the op's
};

Kernel prepare(const op::Unary& op, const Signature& signature);
Kernel prepare(const op::Binary& op, const Signature& signature);
Kernel prepare(const op::Compare& op, const Signature& signature);
Kernel prepare(const op::Select& op, const Signature& signature);
Kernel prepare(const native::Formula& op, const Signature& signature);
Kernel prepare(const op::Cast& op, const Signature& signature);
Kernel prepare(const op::Random& op, const Signature& signature);
Kernel prepare(const op::Transpose& op, const Signature& signature);
Kernel prepare(const op::Broadcast& op, const Signature& signature);
Kernel prepare(const op::Slice& op, const Signature& signature);
Kernel prepare(const op::Gather& op, const Signature& signature);
Kernel prepare(const op::Put& op, const Signature& signature);
Kernel prepare(const op::ScatterAdd& op, const Signature& signature);
Kernel prepare(const op::Text& op, const Signature& signature);
Kernel prepare(const op::Hash& op, const Signature& signature);
Kernel prepare(const op::Scan& op, const Signature& signature);
Kernel prepare(const op::Concat& op, const Signature& signature);
Kernel prepare(const op::Pad& op, const Signature& signature);
Kernel prepare(const op::Reduce& op, const Signature& signature);
Kernel prepare(const op::SumAcross& op, const Signature& signature);
Kernel prepare(const op::Softmax& op, const Signature& signature);
Kernel prepare(const op::CumSum& op, const Signature& signature);
Kernel prepare(const op::Sort& op, const Signature& signature);
Kernel prepare(const op::Resize& op, const Signature& signature);
Kernel prepare(const native::MatMul& op, const Signature& signature);
Kernel prepare(const native::Conv& op, const Signature& signature);
Kernel prepare(const native::ConvTranspose& op, const Signature& signature);
Kernel prepare(const op::KernelGradient& op, const Signature& signature);
Kernel prepare(const op::Pool& op, const Signature& signature);
Kernel prepare(const native::Chain& op, const Signature& signature);
Kernel prepare(const op::MaxPoolGradient& op, const Signature& signature);
Kernel prepare(const op::WindowGradient& op, const Signature& signature);
Kernel prepare(const op::ResizeGradient& op, const Signature& signature);
Kernel prepare(const native::Resizes& op, const Signature& signature);
Kernel prepare(const native::Reduction& op, const Signature& signature);
Kernel prepare(const native::Pack& op, const Signature& signature);
Kernel prepare(const op::RealFourier& op, const Signature& signature);
Kernel prepare(const op::Normalization& op, const Signature& signature);
Kernel prepare(const op::Attention& op, const Signature& signature);
Kernel prepare(const op::AttentionGradient& op, const Signature& signature);

/// Chooses among the above, which may assume that some result is not empty.
Kernel prepareAny(const Op& op, const Signature& signature);

/// Whether one of them takes the op with such operands, and is worth preferring to a composite's definition.
bool hasKernel(const Op& op, std::span<const TensorType> operands);

// For the composites whose kernels take only some.
bool suits(const op::Softmax& op, std::span<const TensorType> operands);
bool suits(const op::Normalization& op, std::span<const TensorType> operands);
bool suits(const op::RealFourier& op, std::span<const TensorType> operands);

}  // namespace lamina::detail::cpu
