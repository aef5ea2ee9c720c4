#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "data/sample_set.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

SampleSet timeseriesDataset(const Tensor& data, const std::optional<Tensor>& targets, std::int64_t sequenceLength,
                            const TimeseriesOptions& options) {
  const std::int64_t stride = options.sequenceStride;
  const std::int64_t rate = options.samplingRate;
  if (std::min({sequenceLength, stride, rate}) < 1) {
    throw ValueError("sequenceLength, sequenceStride and samplingRate must be at least 1");
  }
  if (data.rank() == 0 || (targets && targets->rank() == 0)) throw ShapeError("a series needs an axis of steps");
  std::int64_t starts = data.shape()[0].value() - (Dim(sequenceLength - 1) * rate).value();
  if (targets) starts = std::min(starts, targets->shape()[0].value());
  if (starts < 1) {
    fail<ShapeError>("a series of the shape {} has no window of {} steps{}", data.shape(), sequenceLength,
                     targets ? " with a target" : "");
  }
  const auto make = [=, series = TensorAccess::owned(data),
                     wanted = targets ? Tensors{TensorAccess::owned(*targets)}
                                      : Tensors()](std::span<const std::int64_t> windows) {
    const Tensor firsts = Tensor::wrap<std::int64_t>({windows.size()}, windows) * stride;
    Batch batch{ops::take(series, ops::expandDims(firsts, -1) + ops::arange(sequenceLength) * rate)};
    for (const Tensor& target : wanted) batch.targets.push_back(ops::take(target, firsts));
    return batch;
  };
  return sampleSetOf({(starts - 1) / stride + 1, make}, options.batchSize, options.shuffle, options.seed);
}

Tensor padSequences(const std::vector<std::vector<std::int32_t>>& sequences, const PadSequencesOptions& options) {
  std::int64_t length = options.maxlen.value_or(0);
  for (const std::vector<std::int32_t>& sequence : sequences)
    length = options.maxlen.value_or(std::max(length, std::ssize(sequence)));
  const Shape shape{sequences.size(), length};
  checkMemoryBudget(byteCount({shape, DType::Int32}), "the padded sequences");
  std::vector<std::int32_t> padded(shape.elementCount(), options.value);
  auto row = padded.begin();
  for (const std::span<const std::int32_t> sequence : sequences) {
    const std::int64_t kept = std::min(length, std::ssize(sequence));
    std::ranges::copy(options.truncating == SequenceEnd::Pre ? sequence.last(kept) : sequence.first(kept),
                      row + (options.padding == SequenceEnd::Pre ? length - kept : 0));
    row += length;
  }
  return Tensor::of(shape, std::move(padded));
}

}  // namespace lamina
