// The input is seen as (outer, length, inner), and its middle axis is reduced.
#include "backends/cpu/kernels/formula.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "core/tensor_access.hpp"
#include "ir/scalar.hpp"

#include <algorithm>
#include <array>

namespace lamina::detail::cpu {
namespace {

using Step = op::Binary::Kind;

struct Reduction {
  Step step;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

template <class T>
T reduceSerially(Step step, const T* values, std::int64_t count, std::int64_t stride) {
  T total = count > 0 ? values[0] : T{};
  for (std::int64_t index = 1; index < count; ++index) total = combine(step, total, values[index * stride]);
  return total;
}

/// Up to so many elements are read at a time.
constexpr std::int64_t readLength = 4096;

/// Some rows of elements, which lie `stride` apart.
struct RowsInMemory {
  const float* first;
  std::int64_t stride;
};

class StoredSource {
 public:
  static constexpr std::int64_t mostElements = 4 * readLength;

  explicit StoredSource(const Launch& launch) : elements_(launch.operand(0)) {}

  RowsInMemory read(std::int64_t first, std::int64_t /*rows*/, std::int64_t /*columns*/, std::int64_t stride) const {
    return {elements_ + first, stride};
  }

 private:
  const float* elements_;
};

class ComputedSource {
 public:
  static constexpr std::int64_t mostElements = readLength;

  ComputedSource(const Launch& launch, const FormulaEvaluator& formula) : launch_(&launch), formula_(&formula) {}

  /// They last until the next call.
  RowsInMemory read(std::int64_t first, std::int64_t rows, std::int64_t columns, std::int64_t stride) {
    const std::int64_t pieces = stride == columns ? 1 : rows;
    for (std::int64_t piece = 0; piece < pieces; ++piece) {
      formula_->evaluate(*launch_, first + piece * stride, rows / pieces * columns, &buffer_[piece * columns],
                         workspace_);
    }
    return {buffer_.data(), columns};
  }

 private:
  FormulaEvaluator::Workspace workspace_;
  alignas(bufferAlignment) std::array<float, readLength> buffer_;
  const Launch* launch_;
  const FormulaEvaluator* formula_;
};

/// Long sums go by halves, so that their rounding error grows with the logarithm of their length.
class FloatReducer {
 public:
  FloatReducer(const Reduction& reduction, bool averages)
      : step_(reduction.step),
        outer_(reduction.outer),
        length_(reduction.length),
        inner_(reduction.inner),
        averages_(averages),
        isShort_(length_ * inner_ <= readLength && (inner_ == 1 || length_ <= longestRun)),
        group_(isShort_ ? readLength / std::max<std::int64_t>(length_ * inner_, 1) : 1),
        strips_(isShort_ ? 1 : divideRoundingUp(inner_, stripWidth)) {}

  /// `arguments` make each thread's Source.
  template <class Source, class... Arguments>
  void run(const Launch& launch, const Arguments&... arguments) const {
    const std::int64_t cost = group_ * length_ * inner_ / strips_ / 4 + 1;
    launch.pool->forRanges(divideRoundingUp(outer_, group_) * strips_, cost, [&](std::int64_t task, std::int64_t last) {
      Source source(launch, arguments...);
      for (; task < last; ++task) {
        const std::int64_t block = task / strips_ * group_;
        const std::int64_t column = task % strips_ * stripWidth;
        const std::int64_t count =
            isShort_ ? std::min(group_, outer_ - block) * inner_ : std::min(stripWidth, inner_ - column);
        const std::int64_t first = block * length_ * inner_ + column;
        float* const target = launch.result() + block * inner_ + column;
        if (isShort_) {
          reduceBlocks(source, first, count / inner_, target);
        } else if (inner_ == 1) {
          *target = reduceContiguous(source, first, length_);
        } else if (inner_ < fold) {
          reduceFolded(source, first, target);
        } else {
          reduceRows(source, {first, length_, count, inner_}, target);
        }
        if (averages_) routines_.divide(target, count, static_cast<float>(length_));
      }
    });
  }

 private:
  static constexpr std::int64_t stripWidth = 256;
  static constexpr std::int64_t longestRun = 64;
  static constexpr std::int64_t fold = 16;

  struct Strip {
    std::int64_t first;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t stride;
  };

  template <class Source>
  void reduceBlocks(Source& source, std::int64_t first, std::int64_t blocks, float* target) const {
    const std::int64_t size = length_ * inner_;
    const float* const values = source.read(first, 1, blocks * size, blocks * size).first;
    if (inner_ == 1) return routines_.alongRows(step_, values, blocks, length_, target);
    for (std::int64_t block = 0; block < blocks; ++block) {
      routines_.across(step_, values + block * size, length_, inner_, inner_, target + block * inner_);
    }
  }

  template <class Source>
  float reduceContiguous(Source& source, std::int64_t first, std::int64_t count) const {
    constexpr std::int64_t run = readLength / 2;
    if (count <= run) return routines_.along(step_, source.read(first, 1, count, count).first, count);
    const std::int64_t half = divideRoundingUp(count / 2, run) * run;
    const float before = reduceContiguous(source, first, half);
    return combine(step_, before, reduceContiguous(source, first + half, count - half));
  }

  template <class Source>
  void reduceRows(Source& source, Strip strip, float* total) const {
    if (strip.rows <= longestRun && strip.rows * strip.columns <= Source::mostElements) {
      const RowsInMemory rows = source.read(strip.first, strip.rows, strip.columns, strip.stride);
      return routines_.across(step_, rows.first, strip.rows, rows.stride, strip.columns, total);
    }
    std::array<float, 2 * stripWidth> halves;
    const std::int64_t half = strip.rows / 2;
    reduceRows(source, {strip.first, half, strip.columns, strip.stride}, halves.data());
    reduceRows(source, {strip.first + half * strip.stride, strip.rows - half, strip.columns, strip.stride},
               &halves[stripWidth]);
    routines_.across(step_, halves.data(), 2, stripWidth, strip.columns, total);
  }

  /// Rows that are shorter than a vector are taken many at a time, as one.
  template <class Source>
  void reduceFolded(Source& source, std::int64_t first, float* total) const {
    std::array<float, (fold + 1) * fold> partial;
    const std::int64_t width = fold * inner_;
    const std::int64_t rest = length_ % fold;
    reduceRows(source, {first, length_ / fold, width, width}, partial.data());
    if (rest > 0) reduceRows(source, {first + length_ / fold * width, rest, inner_, inner_}, &partial[width]);
    routines_.across(step_, partial.data(), fold + (rest > 0 ? 1 : 0), inner_, inner_, total);
  }

  simd::Reductions routines_ = simd::reductions();
  Step step_;
  std::int64_t outer_;
  std::int64_t length_;
  std::int64_t inner_;
  bool averages_;
  bool isShort_;  // a task is then a group of whole blocks, and otherwise a strip of one
  std::int64_t group_;
  std::int64_t strips_;
};

Step stepOf(op::Reduce::Kind kind) {
  if (kind == op::Reduce::Kind::Max) return Step::Maximum;
  if (kind == op::Reduce::Kind::Product) return Step::Multiply;
  return kind == op::Reduce::Kind::Min ? Step::Minimum : Step::Add;
}

Reduction reductionOf(const op::Reduce& op, const Shape& shape) {
  return {stepOf(op.kind), shape.slice(0, op.first).elementCount(), shape.slice(op.first, op.last).elementCount(),
          shape.slice(op.last).elementCount()};
}

}  // namespace

Kernel prepare(const native::Reduction& op, const Signature& signature) {
  return {[reducer = FloatReducer(reductionOf(op.reduce, op.shape), op.reduce.kind == op::Reduce::Kind::Mean),
           formula = FormulaEvaluator(op.formula, signature)](const Launch& launch) {
    reducer.run<ComputedSource>(launch, formula);
  }};
}

Kernel prepare(const op::Reduce& op, const Signature& signature) {
  const Reduction reduction = reductionOf(op, signature.operands[0].shape);
  if (signature.result.dtype == DType::Float32) {
    return {[reducer = FloatReducer(reduction, op.kind == op::Reduce::Kind::Mean)](const Launch& launch) {
      reducer.run<StoredSource>(launch);
    }};
  }
  return visitNumeric(signature.result.dtype, [&]<class T>(T) {
    return Kernel{[reduction](const Launch& launch) {
      const std::int64_t inner = reduction.inner;
      launch.pool->forEach(reduction.outer * inner, reduction.length, [&](std::int64_t index) {
        const T* source = launch.operand<T>(0) + index / inner * reduction.length * inner + index % inner;
        launch.result<T>()[index] = reduceSerially(reduction.step, source, reduction.length, inner);
      });
    }};
  });
}

}  // namespace lamina::detail::cpu
