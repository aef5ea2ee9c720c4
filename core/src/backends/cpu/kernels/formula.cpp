#include "backends/cpu/kernels/formula.hpp"

#include "backends/cpu/kernels/short_copy.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace lamina::detail::cpu {
namespace {

using Tile = StridedLoop::Tile;

/// With a constant count, the compiler does this in vectors.
template <int Times, class T>
void repeatEach(const T* source, std::int64_t count, float* target) {
  for (std::int64_t index = 0; index < count; ++index) {
    std::fill_n(target + index * Times, Times, static_cast<float>(source[index]));
  }
}

template <class T>
void writeTile(const T* source, const Tile& tile, std::size_t view, float* target) {
  const std::int64_t step = tile.columnStep[view];
  const std::int64_t columns = tile.columns;
  if (step == 0 && tile.rowStep[view] == 1) {
    if (columns == 2) return repeatEach<2>(source + tile.start[view], tile.rows, target);
    if (columns == 3) return repeatEach<3>(source + tile.start[view], tile.rows, target);
    if (columns == 4) return repeatEach<4>(source + tile.start[view], tile.rows, target);
  }
  for (std::int64_t row = 0; row < tile.rows; ++row, target += columns) {
    const T* first = source + tile.at(view, row, 0);
    if (step == 0) {
      // What is written past a row's end is the next one's to mend.
      const auto value = static_cast<float>(*first);
      for (std::int64_t column = 0; column < columns; column += 4) std::fill_n(target + column, 4, value);
    } else if (step == 1) {
      if constexpr (std::same_as<T, float>) {
        copyShort(first, columns, target);
      } else {
        std::copy_n(first, columns, target);
      }
    } else {
      for (std::int64_t column = 0; column < columns; ++column) target[column] = first[column * step];
    }
  }
}

StridedLoop loopOf(std::vector<View> operands) {
  operands.insert(operands.begin(), View::whole(operands[0].shape));
  return {operands, FormulaEvaluator::tileElements, FormulaEvaluator::tileElements};
}

/// The slots are numbered as the formula's values are.
std::vector<simd::Instruction> programOf(const native::Formula& formula) {
  using Code = simd::Instruction::Code;
  const auto after = [](Code first, auto kind) {
    return static_cast<Code>(static_cast<int>(first) + static_cast<int>(kind));
  };
  std::vector<simd::Instruction> program;
  std::set<int> readSlots;
  std::vector<std::size_t> ends;  // of each step's instructions
  int held = -1;
  for (const native::Formula::Step& step : formula.steps) {
    std::vector<int> arguments = step.arguments;
    simd::Instruction own{Code::Select};
    if (const auto* unary = std::get_if<op::Unary>(&step.function)) own = {.code = Code::Map, .function = *unary};
    if (const auto* binary = std::get_if<op::Binary>(&step.function)) own.code = after(Code::Add, binary->kind);
    if (const auto* compare = std::get_if<op::Compare>(&step.function)) own.code = after(Code::Equal, compare->kind);
    if ((own.code == Code::Add || own.code == Code::Multiply) && arguments[1] == held)
      std::swap(arguments[0], arguments[1]);
    if (arguments[0] != held) program.push_back({Code::Load, arguments[0]});
    readSlots.insert(arguments.begin() + (arguments[0] == held ? 1 : 0), arguments.end());
    arguments.resize(3);
    program.push_back({own.code, arguments[1], arguments[2], own.function});
    held = static_cast<int>(formula.views.size() + ends.size());
    ends.push_back(program.size());
  }
  for (; !ends.empty(); ends.pop_back(), --held) {
    if (readSlots.contains(held))
      program.insert(program.begin() + static_cast<std::ptrdiff_t>(ends.back()), {Code::Store, held});
  }
  return program;
}

}  // namespace

FormulaEvaluator::FormulaEvaluator(const native::Formula& formula, const Signature& signature)
    : program_(programOf(formula)),
      steps_(formula.steps.size()),
      loop_(loopOf(formula.views)),
      encodings_(signature.encodings),
      resultEncoding_(signature.resultEncoding) {
  for (const TensorType& operand : signature.operands) dtypes_.push_back(operand.dtype);
  encodings_.resize(dtypes_.size());
  const auto isFar = [](const TensorType& type) { return byteCount(type) > 2 * native::Chain::cacheBytes; };
  for (std::size_t operand = 0; operand < dtypes_.size(); ++operand)
    areFar_[operand] = isFar(signature.operands[operand]);
  isResultFar_ = resultEncoding_.isPlain() && isFar(signature.result);
}

void FormulaEvaluator::operator()(const Launch& launch) const {
  const std::int64_t cost = (loop_.tileElements() / 4 + 1) * static_cast<std::int64_t>(steps_);
  launch.pool->forRanges(loop_.tileCount(), cost, [&](std::int64_t first, std::int64_t last) {
    Workspace workspace;
    loop_.forTiles(first, last, [&](const Tile& tile) {
      if (resultEncoding_.isPlain()) return compute(launch, tile, launch.result() + tile.start[0], workspace);
      float* const result = workspace.buffers.back().data();
      compute(launch, tile, result, workspace);
      convert_({}, result, resultEncoding_, resultEncoding_.at(launch.output, tile.start[0]), tile.rows * tile.columns);
    });
  });
}

void FormulaEvaluator::evaluate(const Launch& launch, std::int64_t first, std::int64_t count, float* target,
                                Workspace& workspace) const {
  loop_.forElements(first, count,
                    [&](const Tile& tile) { compute(launch, tile, target + (tile.start[0] - first), workspace); });
}

/// The tile's elements of an operand, as adjacent floats.
const float* FormulaEvaluator::writeOut(const Launch& launch, const Tile& tile, std::size_t operand,
                                        Workspace& workspace) const {
  const std::size_t view = operand + 1;
  float* const buffer = workspace.buffers[operand].data();
  Workspace::Held& held = workspace.held[operand];
  if (held.start == tile.start[view] && held.columns == tile.columns && held.rows >= tile.rows) return buffer;
  held = {tile.start[view], tile.rows, tile.columns};
  if (const Encoding& encoding = encodings_[operand]; !encoding.isPlain()) {
    const std::int64_t pieces = tile.rowStep[view] == tile.columns ? 1 : tile.rows;
    for (std::int64_t piece = 0; piece < pieces; ++piece) {
      convert_(encoding, encoding.at(launch.operands[operand], tile.at(view, piece, 0)), {},
               buffer + piece * tile.columns, tile.rows / pieces * tile.columns);
    }
  } else if (dtypes_[operand] == DType::Float32) {
    writeTile(launch.operand(operand), tile, view, buffer);
  } else {
    writeTile(launch.operand<unsigned char>(operand), tile, view, buffer);
  }
  return buffer;
}

void FormulaEvaluator::compute(const Launch& launch, const Tile& tile, float* result, Workspace& workspace) const {
  using Kind = simd::Slot::Kind;
  const std::size_t operands = dtypes_.size();
  // Long rows are taken one by one, if an operand would otherwise be written out anew for each tile.
  bool goesByRows = false;
  for (std::size_t view = 1; tile.rows > 1 && tile.columns >= simd::Slot::temporaryLength && view <= operands; ++view) {
    goesByRows = goesByRows || (tile.rowStep[view] != 0 && tile.rowStep[view] != tile.columnStep[view] * tile.columns);
  }
  const std::int64_t pieces = goesByRows ? tile.rows : 1;
  const std::int64_t count = goesByRows ? tile.columns : tile.rows * tile.columns;
  std::array<simd::Slot, maxOperands + maxSteps> slots;
  std::array<std::int64_t, maxOperands> pieceSteps;
  for (std::size_t operand = 0; operand < operands; ++operand) {
    const std::int64_t step = tile.columnStep[operand + 1];
    const std::int64_t rowStep = tile.rowStep[operand + 1];
    const bool isInPlace = dtypes_[operand] == DType::Float32 && encodings_[operand].isPlain() &&
                           (step == 0 || step == 1) && (pieces == tile.rows || rowStep == step * tile.columns);
    slots[operand] = {
        isInPlace ? launch.operand(operand) + tile.start[operand + 1] : writeOut(launch, tile, operand, workspace),
        isInPlace && step == 0          ? Kind::Scalar
        : isInPlace && areFar_[operand] ? Kind::FarStream
                                        : Kind::Stream};
    pieceSteps[operand] = isInPlace ? rowStep : count;
  }
  for (std::size_t step = 0; step < steps_; ++step)
    slots[operands + step] = {workspace.temporaries[step].data(), Kind::Temporary};
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    for (std::size_t operand = 0; piece > 0 && operand < operands; ++operand)
      slots[operand].values += pieceSteps[operand];
    routines_.run(program_, slots.data(), result + piece * count, count, isResultFar_);
  }
}

Kernel prepare(const native::Formula& op, const Signature& signature) {
  Kernel kernel{FormulaEvaluator(op, signature)};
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
