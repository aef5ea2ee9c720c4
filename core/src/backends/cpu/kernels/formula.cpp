// A formula is interpreted one tile at a time. Each step is a call to a vector loop, and a tile is long enough to hide
// the call, yet short enough that all its values stay in the first cache.
#include "backends/cpu/kernels/formula.hpp"

#include "backends/cpu/kernels/strided_loop.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "core/memory.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail::cpu {
namespace {

using Tile = StridedLoop::Tile;

constexpr std::int64_t tileElements = 512;
constexpr std::size_t maxOperands = native::Formula::maxOperands;
constexpr std::size_t maxValues = maxOperands + native::Formula::maxSteps;

/// One thread's values for the tile at hand: the operands', and then the steps'.
struct Workspace {
  /// The part of an operand that its buffer holds. One that is broadcast needs writing out only once.
  struct Held {
    std::int64_t start;
    std::int64_t rows;
    std::int64_t columns;
  };

  alignas(bufferAlignment) std::array<std::array<float, tileElements>, maxValues> buffers;
  std::array<const float*, maxValues> values;
  std::array<Held, maxOperands> held;
};

template <class T>
void writeOut(const T* source, const Tile& tile, std::size_t view, float* target) {
  const std::int64_t step = tile.columnStep[view];
  const std::int64_t columns = tile.columns;
  for (std::int64_t row = 0; row < tile.rows; ++row, target += columns) {
    const T* first = source + tile.at(view, row, 0);
    if (step == 0) {
      std::fill_n(target, columns, *first);
    } else if (step == 1) {
      std::copy_n(first, columns, target);
    } else {
      for (std::int64_t column = 0; column < columns; ++column) target[column] = first[column * step];
    }
  }
}

StridedLoop loopOf(std::vector<View> operands, const Shape& result) {
  operands.insert(operands.begin(), View::whole(result));
  return {operands, tileElements, tileElements};
}

/// A buffer for each step. It takes over that of a step whose value is done with, so that few are in use.
std::vector<std::size_t> assignBuffers(const native::Formula& formula) {
  const std::size_t operands = formula.views.size();
  std::array<std::size_t, maxValues> lastReaders{};
  for (std::size_t step = 0; step < formula.steps.size(); ++step) {
    for (const int argument : formula.steps[step].arguments) lastReaders[argument] = step;
  }
  std::array<std::size_t, maxValues> busyUntil{};
  std::vector<std::size_t> buffers;
  for (std::size_t step = 0; step < formula.steps.size(); ++step) {
    std::size_t buffer = operands;
    while (busyUntil[buffer] > step) ++buffer;
    busyUntil[buffer] = lastReaders[operands + step];
    buffers.push_back(buffer);
  }
  return buffers;
}

class FormulaKernel {
 public:
  FormulaKernel(const native::Formula& formula, const Signature& signature)
      : steps_(formula.steps),
        buffers_(assignBuffers(formula)),
        loop_(loopOf(formula.views, signature.result.shape)),
        encodings_(signature.encodings),
        resultEncoding_(signature.resultEncoding) {
    for (const TensorType& operand : signature.operands) dtypes_.push_back(operand.dtype);
    encodings_.resize(dtypes_.size());
  }

  void operator()(const Launch& launch) const {
    const std::int64_t cost = (loop_.tileElements() / 4 + 1) * std::ssize(steps_);
    launch.pool->forRanges(loop_.tileCount(), cost, [&](std::int64_t first, std::int64_t last) {
      Workspace workspace;
      for (std::size_t operand = 0; operand < dtypes_.size(); ++operand) workspace.held[operand] = {};
      loop_.forTiles(first, last, [&](const Tile& tile) { compute(launch, tile, workspace); });
    });
  }

 private:
  /// The tile's elements of an operand, as adjacent floats.
  const float* read(const Launch& launch, const Tile& tile, std::size_t operand, Workspace& workspace) const {
    const std::size_t view = operand + 1;
    const bool isFloat = dtypes_[operand] == DType::Float32;
    const Encoding& encoding = encodings_[operand];
    const bool isWhole = tile.columnStep[view] == 1 && (tile.rows == 1 || tile.rowStep[view] == tile.columns);
    if (isFloat && isWhole && encoding.isPlain()) return launch.operand(operand) + tile.start[view];
    float* const buffer = workspace.buffers[operand].data();
    Workspace::Held& held = workspace.held[operand];
    if (held.start == tile.start[view] && held.columns == tile.columns && held.rows >= tile.rows) return buffer;
    held = {tile.start[view], tile.rows, tile.columns};
    if (!encoding.isPlain()) {
      const std::int64_t rows = isWhole ? 1 : tile.rows;
      for (std::int64_t row = 0; row < rows; ++row) {
        convert_(encoding, encoding.at(launch.operands[operand], tile.at(view, row, 0)), {},
                 buffer + row * tile.columns, tile.rows / rows * tile.columns);
      }
    } else if (isFloat) {
      writeOut(launch.operand(operand), tile, view, buffer);
    } else {
      writeOut(launch.operand<unsigned char>(operand), tile, view, buffer);
    }
    return buffer;
  }

  void compute(const Launch& launch, const Tile& tile, Workspace& workspace) const {
    const std::size_t operands = dtypes_.size();
    for (std::size_t operand = 0; operand < operands; ++operand) {
      workspace.values[operand] = read(launch, tile, operand, workspace);
    }
    const std::int64_t count = tile.rows * tile.columns;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const native::Formula::Step& step = steps_[index];
      const auto argument = [&](std::size_t place) { return workspace.values[step.arguments[place]]; };
      float* const target = index + 1 == steps_.size() && resultEncoding_.isPlain()
                                ? launch.result() + tile.start[0]
                                : workspace.buffers[buffers_[index]].data();
      if (const auto* unary = std::get_if<op::Unary>(&step.function)) {
        routines_.map(*unary, argument(0), target, count);
      } else if (const auto* binary = std::get_if<op::Binary>(&step.function)) {
        routines_.zip(binary->kind, argument(0), argument(1), target, count);
      } else if (const auto* compare = std::get_if<op::Compare>(&step.function)) {
        routines_.compare(compare->kind, argument(0), argument(1), target, count);
      } else {
        routines_.select(argument(0), argument(1), argument(2), target, count);
      }
      workspace.values[operands + index] = target;
    }
    if (resultEncoding_.isPlain()) return;
    convert_({}, workspace.values[operands + steps_.size() - 1], resultEncoding_,
             resultEncoding_.at(launch.output, tile.start[0]), count);
  }

  simd::Elementwise routines_ = simd::elementwise();
  std::vector<native::Formula::Step> steps_;
  std::vector<std::size_t> buffers_;
  std::vector<DType> dtypes_;
  StridedLoop loop_;
  simd::Convert convert_ = simd::conversion();
  std::vector<Encoding> encodings_;
  Encoding resultEncoding_;
};

}  // namespace

Kernel prepare(const native::Formula& op, const Signature& signature) {
  Kernel kernel{FormulaKernel(op, signature)};
  for (int operand = 0; operand < std::ssize(op.views); ++operand) {
    const TensorType& type = signature.operands[operand];
    const bool matchesResult = type.dtype == DType::Float32 &&
                               type.shape.elementCount() == signature.result.shape.elementCount() &&
                               signature.encodingOf(operand).kind == signature.resultEncoding.kind;
    if (matchesResult && op.views[operand].isContiguous()) kernel.overwritableOperands.push_back(operand);
  }
  return kernel;
}

Kernel formulaKernel(const native::Formula::Function& function, const Signature& signature) {
  const std::vector<View> views = elementwiseViews(signature);
  std::vector<int> arguments(signature.operands.size());
  std::iota(arguments.begin(), arguments.end(), 0);
  return prepare(native::Formula{{views.begin() + 1, views.end()}, {{function, arguments}}}, signature);
}

}  // namespace lamina::detail::cpu
