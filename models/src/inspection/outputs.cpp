#include <lamina/core/ops.hpp>
#include <lamina/models/outputs.hpp>

#include "core/fail.hpp"
#include "inference/batches.hpp"
#include "inspection/taps.hpp"
#include "models/streamed.hpp"

#include <algorithm>
#include <cmath>

namespace lamina {

using namespace detail;

Model detail::modelUpTo(const Model& model, std::string_view layer, const Tensors& inputs) {
  buildFor(model, inputs);
  std::vector<LayerPath> layers;
  for (const CallSite& site : callSitesOf(model)) layers.push_back(site.layer);
  const std::vector<std::size_t> found = findLayers(layers, layer);
  for (const std::size_t other : found) {
    if (layers[other].path != layers[found[0]].path) refuseAmbiguous(layers[found[0]], layers[other]);
  }
  std::vector<bool> wanted(layers.size());
  wanted[found[0]] = true;
  return tap(model, wanted);
}

Tensors predictLayer(const Model& model, std::string_view layer, const Tensors& inputs, const PredictOptions& options) {
  return modelUpTo(model, layer, inputs).predict(inputs, options);
}

std::vector<std::vector<ClassScore>> topClasses(const Tensor& scores, int count) {
  if (count < 1) fail<ValueError>("the number of classes to list must be at least 1, but got {}", count);
  if (scores.rank() < 2 || scores.shape().slice(1, -1).product() != 1 || scores.shape().back().value() < 2) {
    fail<ShapeError>("ranking needs scores of the shape (samples, classes), with several classes, but got {}",
                     scores.shape());
  }
  const Tensor floats = ops::cast(scores, DType::Float32);
  const std::int64_t classes = scores.shape().back().value();
  // A NaN comes first, so that it is seen.
  const auto rank = [](const ClassScore& entry) {
    return std::tuple(!std::isnan(entry.score), std::isnan(entry.score) ? 0 : -entry.score, entry.index);
  };
  std::vector<std::vector<ClassScore>> best;
  std::vector<ClassScore> all(classes);
  for (std::span rest = floats.values(); !rest.empty(); rest = rest.subspan(classes)) {
    for (std::int64_t index = 0; index < classes; ++index) all[index] = {index, rest[index]};
    std::ranges::partial_sort_copy(all, best.emplace_back(std::min<std::int64_t>(count, classes)), {}, rank, rank);
  }
  return best;
}

}  // namespace lamina
