// Reading the slices at some indices, replacing them, and adding to them.
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/kernels/short_copy.hpp"
#include "core/compact.hpp"
#include "core/memory.hpp"
#include "runtime/faults.hpp"

#include <algorithm>
#include <span>

namespace lamina::detail::cpu {
namespace {

/// The indices of one run, each checked against the size of their axis.
class Indices {
 public:
  Indices(const Launch& launch, std::int64_t count, std::int64_t size, bool countsFromEnd)
      : indices_(launch.operand<std::int64_t>(1), count), size_(size) {
    for (const std::int64_t index : indices_) {
      if (index < (countsFromEnd ? -size : 0) || index >= size) failAsOutOfRange(index, size);
    }
  }

  std::int64_t operator[](std::int64_t place) const { return indices_[place] + (indices_[place] < 0 ? size_ : 0); }

 private:
  std::span<const std::int64_t> indices_;
  std::int64_t size_;
};

/// Operand 0 as (outer, size, a row of bytes).
struct Table {
  Table(const Signature& signature, int axis)
      : outer(signature.operands[0].shape.slice(0, axis).elementCount()),
        size(signature.operands[0].shape[axis].value()),
        rowBytes(byteCount({signature.operands[0].shape.slice(axis + 1), signature.operands[0].dtype})),
        indexCount(signature.operands[1].shape.elementCount()) {}

  std::int64_t outer;
  std::int64_t size;
  std::int64_t rowBytes;
  std::int64_t indexCount;
};

/// Constant indices that mostly count up, as those of a signal's frames do, are copied a run at a time. Nothing for
/// any others, or if one is out of range.
std::optional<Kernel> gatherRuns(const Table& table, const Tensor& indices) {
  struct Run {
    std::int64_t source;
    std::int64_t target;
    std::int64_t count;
  };
  constexpr std::int64_t shortestOnAverage = 8;
  std::vector<Run> runs;
  for (std::int64_t place = 0; const std::int64_t index : indices.values<std::int64_t>()) {
    if (index < 0 || index >= table.size || std::ssize(runs) > table.indexCount / shortestOnAverage)
      return std::nullopt;
    if (runs.empty() || runs.back().source + runs.back().count != index) runs.push_back({index, place, 0});
    ++runs.back().count;
    ++place;
  }
  const auto copy = [table, runs](const Launch& launch) {
    const std::int64_t count = std::ssize(runs);
    launch.pool->forEach(table.outer * count, table.indexCount / count * table.rowBytes / 16, [&](std::int64_t task) {
      const auto [source, target, length] = runs[task % count];
      std::copy_n(launch.operand<std::byte>(0) + (task / count * table.size + source) * table.rowBytes,
                  length * table.rowBytes,
                  launch.result<std::byte>() + (task / count * table.indexCount + target) * table.rowBytes);
    });
  };
  return Kernel{.run = copy, .packedOperands = {1}};
}

/// Widens only the rows that it takes.
template <class T, class Stored>
Kernel gatherWidening(const op::Gather& op, const Table& table, const Tensor& compact, const Stored* stored) {
  const auto run = [op, table, compact, stored](const Launch& launch) {
    const std::int64_t count = table.indexCount;
    const std::int64_t length = table.rowBytes / std::int64_t{sizeof(T)};
    const Indices indices(launch, count, table.size, op.countsFromEnd);
    launch.pool->forEach(table.outer * count, length / 4 + 1, [&](std::int64_t row) {
      std::ranges::transform(std::span(stored + (row / count * table.size + indices[row % count]) * length, length),
                             launch.result<T>() + row * length, [](Stored value) { return static_cast<T>(value); });
    });
  };
  return {.run = run, .packedOperands = {0}};
}

}  // namespace

Kernel prepare(const op::Gather& op, const Signature& signature) {
  if (const Tensor* source = signature.constants[0]) {
    const Table table(signature, op.axis);
    if (const BFloat16Bits* halves = halfElements(*source)) return gatherWidening<float>(op, table, *source, halves);
    if (const std::int8_t* bytes = compactElements(*source)) {
      return source->dtype() == DType::Int32 ? gatherWidening<std::int32_t>(op, table, *source, bytes)
                                             : gatherWidening<float>(op, table, *source, bytes);
    }
  }
  if (const Tensor* indices = signature.constants[1]) {
    if (std::optional<Kernel> kernel = gatherRuns({signature, op.axis}, *indices)) return std::move(*kernel);
  }
  return {[op, table = Table(signature, op.axis)](const Launch& launch) {
    const std::int64_t count = table.indexCount;
    const std::int64_t rowBytes = table.rowBytes;
    const Indices indices(launch, count, table.size, op.countsFromEnd);
    launch.pool->forRanges(table.outer * count, rowBytes / 16 + 1, [&](std::int64_t first, std::int64_t last) {
      const std::byte* block = launch.operand<std::byte>(0) + first / count * table.size * rowBytes;
      std::byte* target = launch.result<std::byte>() + first * rowBytes;
      for (std::int64_t place = first % count; first < last; ++first, target += rowBytes) {
        copyShort(block + indices[place] * rowBytes, rowBytes, target);
        if (++place < count) continue;
        place = 0;
        block += table.size * rowBytes;
      }
    });
  }};
}

Kernel prepare(const op::Put& op, const Signature& signature) {
  const auto run = [table = Table(signature, op.axis)](const Launch& launch) {
    const Indices indices(launch, table.indexCount, table.size, false);
    const std::int64_t blockBytes = table.size * table.rowBytes;
    auto* const result = launch.result<std::byte>();
    if (launch.output != launch.operands[0])
      std::copy_n(launch.operand<std::byte>(0), table.outer * blockBytes, result);
    const auto* row = launch.operand<std::byte>(2);
    for (std::int64_t block = 0; block < table.outer; ++block) {
      for (std::int64_t place = 0; place < table.indexCount; ++place, row += table.rowBytes) {
        std::copy_n(row, table.rowBytes, result + block * blockBytes + indices[place] * table.rowBytes);
      }
    }
  };
  return {.run = run, .overwritableOperands = {0}};
}

Kernel prepare(const op::ScatterAdd& op, const Signature& signature) {
  const Shape& shape = signature.result.shape;
  const std::int64_t outer = shape.slice(0, op.axis).elementCount();
  const std::int64_t size = shape[op.axis].value();
  const std::int64_t inner = shape.slice(op.axis + 1).elementCount();
  const std::int64_t count = signature.operands[1].shape.elementCount();
  return {[=](const Launch& launch) {
    const Indices indices(launch, count, size, true);
    launch.pool->forEach(outer, (count + size) * inner / 4 + 1, [&](std::int64_t block) {
      float* const totals = launch.result() + block * size * inner;
      std::fill_n(totals, size * inner, 0.0F);
      for (std::int64_t place = 0; place < count; ++place) {
        const float* const row = launch.operand(0) + (block * count + place) * inner;
        float* const total = totals + indices[place] * inner;
        std::transform(row, row + inner, total, total, std::plus());
      }
    });
  }};
}

}  // namespace lamina::detail::cpu
