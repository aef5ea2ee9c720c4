// Attention runs on one head at a time, for a block of its queries, so only that block's scores ever exist. The way
// back computes them again.
#pragma once

#include "backends/cpu/kernels/random.hpp"
#include "backends/cpu/product/panels.hpp"

#include <atomic>

namespace lamina::detail::cpu {

/// The layout of a tensor of (batch, steps, heads, features).
struct Heads {
  explicit Heads(const Shape& shape) : steps(shape[1].value()), heads(shape[2].value()), features(shape[3].value()) {}

  std::int64_t rowStep() const { return heads * features; }
  std::int64_t start(std::int64_t sample, std::int64_t head, std::int64_t step = 0) const {
    return (sample * steps + step) * rowStep() + head * features;
  }

  std::int64_t steps;
  std::int64_t heads;
  std::int64_t features;
};

/// What both ways have in common.
class AttentionBlocks {
 public:
  static constexpr std::int64_t blockRows = 48;

  struct Block {
    std::int64_t sample;
    std::int64_t head;  ///< Of the queries
    Span steps;
  };

  /// One thread's scratch memory, handed out piece by piece.
  struct Scratch {
    float* next;
    float* take(std::int64_t floats) { return std::exchange(next, next + padded(floats)); }
    static std::int64_t padded(std::int64_t floats) { return divideRoundingUp(floats, 16) * 16; }
  };

  /// `operands` are those of the attention itself.
  AttentionBlocks(const op::Attention& op, std::span<const TensorType> operands);

  /// A group is one head of keys of one sample, with the heads of queries that it serves.
  std::int64_t groups() const { return samples_ * keys.heads; }
  std::int64_t blocksInGroup() const { return groupSize_ * divideRoundingUp(queries.steps, blockRows); }
  Block blockOf(std::int64_t group, std::int64_t index) const;
  MatrixView ofGroup(const float* tensor, const Heads& layout, std::int64_t group) const {
    return {tensor + layout.start(group / keys.heads, group % keys.heads), layout.rowStep()};
  }

  /// Of the rows of a block's scores, and the size of them all with the room that `weigh` needs after them.
  std::int64_t scoreStep() const { return scoreStep_; }
  std::int64_t scoreFloats() const { return Scratch::padded((std::min(blockRows, queries.steps) + 1) * scoreStep_); }

  /// Fills in a block's shares, before any dropout. Gives the keys that they are for: all the others have none.
  Span weigh(const Launch& launch, const Block& block, const Panels& transposedKeys, float* shares) const;
  /// Zeroes the row of a query where a key is hidden. `shares` lends its room.
  void zeroHidden(const Launch& launch, const Block& block, std::int64_t step, Span seen, float* row,
                  float* shares) const;
  /// Whether all the masks show a key to a block's first query.
  bool isShown(const Launch& launch, const Block& block, std::int64_t key) const {
    for (std::size_t index = 0; index < masks_.size(); ++index) {
      const Strides& strides = masks_[index];
      const std::int64_t at =
          block.sample * strides[0] + block.head * strides[1] + block.steps.first * strides[2] + key * strides[3];
      if (!launch.operand<bool>(op::Attention::firstMask + index)[at]) return false;
    }
    return true;
  }
  /// Applies the dropout, if there is any, to a block of shares or of their cotangents.
  void drop(const Launch& launch, const Block& block, Span seen, float* shares) const;

  /// How many threads may each need scratch memory for so many tasks.
  static std::int64_t mostWorkers(std::int64_t tasks);
  std::int64_t workersFor(const Launch& launch, std::int64_t tasks) const;

  /// Calls `work(task, scratch)` for each task. They differ in size, so each worker takes the next as it is free.
  template <class Work>
  void forTasks(const Launch& launch, std::int64_t tasks, std::int64_t scratchFloats, const Work& work) const {
    std::atomic<std::int64_t> next = 0;
    launch.pool->forEach(workersFor(launch, tasks), cost_, [&](std::int64_t worker) {
      for (std::int64_t task = next++; task < tasks; task = next++) {
        work(task, Scratch{static_cast<float*>(launch.scratch) + worker * scratchFloats});
      }
    });
  }

  Heads queries;
  Heads keys;
  Heads values;
  Heads outputs;
  simd::Products products = simd::products();
  simd::Reductions reductions = simd::reductions();

 private:
  /// The keys that are near enough to a query.
  Span nearTo(std::int64_t step) const;
  template <class Change>
  void changeHidden(const Launch& launch, const Block& block, std::int64_t step, Span seen, float* row, float* shares,
                    const Change& change) const;
  /// False if some query sees none of these keys, and so gives its shares to all.
  bool weighAmong(const Launch& launch, const Block& block, const Panels& transposedKeys, Span seen,
                  float* shares) const;

  op::Attention op_;
  std::int64_t samples_;
  std::int64_t groupSize_;
  std::int64_t scoreStep_;
  std::int64_t cost_;
  std::vector<Strides> masks_;
  std::size_t randomOperands_;
};

}  // namespace lamina::detail::cpu
