#include "backends/cpu/product/attention_blocks.hpp"
#include "backends/cpu/product/lone_queries.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

class AttentionKernel : AttentionBlocks {
 public:
  AttentionKernel(const op::Attention& op, const Signature& signature) : AttentionBlocks(op, signature.operands) {}

  std::int64_t scratchBytes() const {
    return mostWorkers(groups() * blocksInGroup()) * workerFloats() * std::int64_t{sizeof(float)};
  }

  void operator()(const Launch& launch) const {
    // Each task packs its keys and values, so a group is cut only if there are too few to keep the threads busy.
    const std::int64_t workers = workersFor(launch, groups() * blocksInGroup());
    const std::int64_t pieces = workers == 1 ? 1 : std::min(divideRoundingUp(2 * workers, groups()), blocksInGroup());
    forTasks(launch, groups() * pieces, workerFloats(), [&](std::int64_t task, Scratch scratch) {
      const std::int64_t group = task / pieces;
      const Panels transposedKeys(products, ofGroup(launch.operand(1), keys, group).transposed(), keys.features,
                                  keys.steps, scratch.take(keyFloats()));
      const Panels packedValues(products, ofGroup(launch.operand(2), values, group), values.steps, values.features,
                                scratch.take(valueFloats()));
      float* const shares = scratch.take(scoreFloats());
      for (std::int64_t index = task % pieces; index < blocksInGroup(); index += pieces) {
        const Block block = blockOf(group, index);
        const Span seen = weigh(launch, block, transposedKeys, shares);
        drop(launch, block, seen, shares);
        packedValues.multiply(
            {shares, scoreStep()}, {0, block.steps.count()}, seen, {0, values.features},
            {launch.result() + outputs.start(block.sample, block.head, block.steps.first), outputs.rowStep()});
      }
    });
  }

 private:
  std::int64_t keyFloats() const { return Panels::floatsFor(products, keys.features, keys.steps); }
  std::int64_t valueFloats() const { return Panels::floatsFor(products, values.steps, values.features); }
  std::int64_t workerFloats() const {
    return Scratch::padded(keyFloats()) + Scratch::padded(valueFloats()) + scoreFloats();
  }
};

/// A task is a whole group, since all its blocks add to the gradients of the same keys and values.
class AttentionGradientKernel : AttentionBlocks {
 public:
  AttentionGradientKernel(const op::Attention& op, const Signature& signature)
      : AttentionBlocks(op, std::span(signature.operands).first(signature.operands.size() - 1)),
        cotangentOperand_(signature.operands.size() - 1),
        passesHidden_(op.visibility.hiding != Visibility::Hiding::Replace),
        panelFloats_{Panels::floatsFor(products, keys.features, keys.steps),
                     Panels::floatsFor(products, values.features, values.steps),
                     Panels::floatsFor(products, keys.steps, keys.features),
                     Panels::floatsFor(products, blockRows, std::max(keys.features, values.features))},
        workerFloats_(2 * scoreFloats()) {
    for (const std::int64_t floats : panelFloats_) workerFloats_ += Scratch::padded(floats);
  }

  std::int64_t scratchBytes() const { return mostWorkers(groups()) * workerFloats_ * std::int64_t{sizeof(float)}; }

  void operator()(const Launch& launch) const {
    forTasks(launch, groups(), workerFloats_,
             [&](std::int64_t group, Scratch scratch) { runGroup(launch, group, scratch); });
  }

 private:
  void runGroup(const Launch& launch, std::int64_t group, Scratch scratch) const {
    const MatrixView ownKeys = ofGroup(launch.operand(1), keys, group);
    const Panels transposedKeys(products, ownKeys.transposed(), keys.features, keys.steps,
                                scratch.take(panelFloats_[0]));
    const Panels transposedValues(products, ofGroup(launch.operand(2), values, group).transposed(), values.features,
                                  values.steps, scratch.take(panelFloats_[1]));
    const Panels packedKeys(products, ownKeys, keys.steps, keys.features, scratch.take(panelFloats_[2]));
    float* const blockPanels = scratch.take(panelFloats_[3]);
    float* const shares = scratch.take(scoreFloats());
    float* const ofScores = scratch.take(scoreFloats());
    const Panels::Target ofKeys = zeroedTotals(launch.result(1), keys, group);
    const Panels::Target ofValues = zeroedTotals(launch.result(2), values, group);

    for (std::int64_t index = 0; index < blocksInGroup(); ++index) {
      const Block block = blockOf(group, index);
      const Span rows{0, block.steps.count()};
      const std::int64_t firstQuery = queries.start(block.sample, block.head, block.steps.first);
      const MatrixView cotangents{
          launch.operand(cotangentOperand_) + outputs.start(block.sample, block.head, block.steps.first),
          outputs.rowStep()};

      const Span seen = weigh(launch, block, transposedKeys, shares);
      transposedValues.multiply(cotangents, rows, {0, values.features}, seen, {ofScores, scoreStep()});
      drop(launch, block, seen, ofScores);
      throughSoftmax(launch, block, seen, shares, ofScores);
      drop(launch, block, seen, shares);

      packedKeys.multiply({ofScores, scoreStep()}, rows, seen, {0, keys.features},
                          {launch.result(0) + firstQuery, queries.rowStep()});
      Panels(products, {launch.operand(0) + firstQuery, queries.rowStep()}, rows.last, keys.features, blockPanels)
          .multiply({ofScores, 1, scoreStep()}, seen, rows, {0, keys.features}, ofKeys);
      Panels(products, cotangents, rows.last, values.features, blockPanels)
          .multiply({shares, 1, scoreStep()}, seen, rows, {0, values.features}, ofValues);
    }
  }

  Panels::Target zeroedTotals(float* gradient, const Heads& layout, std::int64_t group) const {
    float* const first = gradient + layout.start(group / keys.heads, group % keys.heads);
    for (std::int64_t step = 0; step < layout.steps; ++step)
      std::fill_n(first + step * layout.rowStep(), layout.features, 0.0F);
    return {first, layout.rowStep(), true};
  }

  /// Turns the cotangents of a block's shares into those of its scores.
  void throughSoftmax(const Launch& launch, const Block& block, Span seen, float* shares, float* cotangents) const {
    for (std::int64_t row = 0; row < block.steps.count(); ++row) {
      const float* const share = shares + row * scoreStep() + seen.first;
      float* const cotangent = cotangents + row * scoreStep() + seen.first;
      elementwise_.zip(simd::Instruction::Code::Multiply, cotangent, share, cotangent, seen.count());
      const float total = reductions.along(op::Binary::Kind::Add, cotangent, seen.count());
      for (std::int64_t key = 0; key < seen.count(); ++key) cotangent[key] -= share[key] * total;
      if (!passesHidden_) zeroHidden(launch, block, block.steps.first + row, seen, cotangent - seen.first, shares);
    }
  }

  std::size_t cotangentOperand_;
  bool passesHidden_;  // or has zeroed their shares already
  std::array<std::int64_t, 4> panelFloats_;
  std::int64_t workerFloats_;
  simd::Elementwise elementwise_ = simd::elementwise();
};

}  // namespace

Kernel prepare(const op::Attention& op, const Signature& signature) {
  if (std::optional<Kernel> lone = loneQueriesKernel(op, signature)) return std::move(*lone);
  const AttentionKernel kernel(op, signature);
  return {kernel, kernel.scratchBytes()};
}

Kernel prepare(const op::AttentionGradient& op, const Signature& signature) {
  const AttentionGradientKernel kernel(op.of, signature);
  return {kernel, kernel.scratchBytes()};
}

}  // namespace lamina::detail::cpu
