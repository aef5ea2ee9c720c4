#include "backends/cpu/product/attention_blocks.hpp"

#include "core/system.hpp"

#include <algorithm>

namespace lamina::detail::cpu {

AttentionBlocks::AttentionBlocks(const op::Attention& op, std::span<const TensorType> operands)
    : queries(operands[0].shape),
      keys(operands[1].shape),
      values(operands[2].shape),
      outputs(operands[0].shape.with(-1, values.features)),
      op_(op),
      samples_(operands[0].shape[0].value()),
      groupSize_(queries.heads / keys.heads),
      scoreStep_((divideRoundingUp(keys.steps, 16) | 1) * 16),  // an odd number of cache lines spreads over the sets
      randomOperands_(operands.size() - op::Attention::firstMask - op.masks) {
  const Shape scores{samples_, queries.heads, queries.steps, keys.steps};
  cost_ = (scores.product() * ((keys.features + values.features) / 16 + 2)).value();
  for (const TensorType& mask : operands.subspan(op::Attention::firstMask, op.masks)) {
    masks_.push_back(View::whole(mask.shape).broadcastTo(scores).strides);
  }
}

AttentionBlocks::Block AttentionBlocks::blockOf(std::int64_t group, std::int64_t index) const {
  const std::int64_t first = index / groupSize_ * blockRows;
  return {group / keys.heads,
          group % keys.heads * groupSize_ + index % groupSize_,
          {first, std::min(first + blockRows, queries.steps)}};
}

std::int64_t AttentionBlocks::mostWorkers(std::int64_t tasks) {
  static const std::int64_t most = std::max(usableCores(), 4);
  return std::min(tasks, most);
}

std::int64_t AttentionBlocks::workersFor(const Launch& launch, std::int64_t tasks) const {
  return std::min(mostWorkers(tasks), launch.pool->threadsFor(tasks, cost_ / tasks));
}

Span AttentionBlocks::nearTo(std::int64_t step) const {
  const std::int64_t window = op_.visibility.window ? *op_.visibility.window : queries.steps + keys.steps;
  const std::int64_t last = std::clamp<std::int64_t>(
      step + (op_.visibility.isCausal ? std::min<std::int64_t>(window, 1) : window), 0, keys.steps);
  return {std::clamp<std::int64_t>(step - window + 1, 0, last), last};
}

template <class Change>
void AttentionBlocks::changeHidden(const Launch& launch, const Block& block, std::int64_t step, Span seen, float* row,
                                   float* shares, const Change& change) const {
  const Span near = nearTo(step);
  const std::int64_t first = std::clamp(near.first, seen.first, seen.last);
  const std::int64_t last = std::clamp(near.last, first, seen.last);
  std::transform(row + seen.first, row + first, row + seen.first, change);
  std::transform(row + last, row + seen.last, row + last, change);
  if (masks_.empty()) return;

  auto* const isVisible = reinterpret_cast<unsigned char*>(shares + std::min(blockRows, queries.steps) * scoreStep_);
  std::fill(isVisible + first, isVisible + last, 1);
  for (std::size_t index = 0; index < masks_.size(); ++index) {
    const Strides& strides = masks_[index];
    const auto* const mask = launch.operand<unsigned char>(op::Attention::firstMask + index) +
                             block.sample * strides[0] + block.head * strides[1] + step * strides[2];
    if (strides[3] != 0) {
      std::transform(mask + first, mask + last, isVisible + first, isVisible + first, std::bit_and<unsigned char>());
    } else if (*mask == 0) {
      std::fill(isVisible + first, isVisible + last, 0);
    }
  }
  for (std::int64_t key = first; key < last; ++key) row[key] = isVisible[key] != 0 ? row[key] : change(row[key]);
}

void AttentionBlocks::zeroHidden(const Launch& launch, const Block& block, std::int64_t step, Span seen, float* row,
                                 float* shares) const {
  changeHidden(launch, block, step, seen, row, shares, [](float) { return 0.0F; });
}

bool AttentionBlocks::weighAmong(const Launch& launch, const Block& block, const Panels& transposedKeys, Span seen,
                                 float* shares) const {
  const MatrixView rows{launch.operand(0) + queries.start(block.sample, block.head, block.steps.first),
                        queries.rowStep()};
  transposedKeys.multiply(rows, {0, block.steps.count()}, {0, keys.features}, seen, {shares, scoreStep_});
  const Visibility::Hiding hiding = op_.visibility.hiding;
  for (std::int64_t step = block.steps.first; step < block.steps.last; ++step) {
    float* const row = shares + (step - block.steps.first) * scoreStep_;
    if (hiding == Visibility::Hiding::Lower) {
      changeHidden(launch, block, step, seen, row, shares, [](float score) { return score + Visibility::hiddenScore; });
    } else {
      changeHidden(launch, block, step, seen, row, shares, [](float) { return Visibility::hiddenScore; });
    }
    const auto standsOut = [](float score) { return score > Visibility::hiddenScore / 2; };
    if (seen.count() < keys.steps && std::none_of(row + seen.first, row + seen.last, standsOut)) return false;
    reductions.softmax(row + seen.first, row + seen.first, seen.count(), false);
    if (hiding == Visibility::Hiding::ReplaceAndZero) zeroHidden(launch, block, step, seen, row, shares);
  }
  return true;
}

Span AttentionBlocks::weigh(const Launch& launch, const Block& block, const Panels& transposedKeys,
                            float* shares) const {
  const std::int64_t width = products.panelWidth;
  const Span near{nearTo(block.steps.first).first / width * width, nearTo(block.steps.last - 1).last};
  if (near.count() > 0 && weighAmong(launch, block, transposedKeys, near, shares)) return near;
  const Span all{0, keys.steps};
  weighAmong(launch, block, transposedKeys, all, shares);
  return all;
}

void AttentionBlocks::drop(const Launch& launch, const Block& block, Span seen, float* shares) const {
  if (op_.dropout <= 0) return;
  const RandomNumbers draws(op_.draws, launch, op::Attention::firstMask + op_.masks, randomOperands_);
  for (std::int64_t step = block.steps.first; step < block.steps.last; ++step, shares += scoreStep_) {
    const std::int64_t start = ((block.sample * queries.heads + block.head) * queries.steps + step) * keys.steps;
    for (std::int64_t key = seen.first; key < seen.last; ++key) {
      shares[key] = draws[start + key] >= op_.dropout ? shares[key] / (1 - op_.dropout) : 0;
    }
  }
}

}  // namespace lamina::detail::cpu
