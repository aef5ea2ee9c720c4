#pragma once

#include <lamina/io/datasets.hpp>

#include <functional>
#include <span>

namespace lamina::detail {

/// How a SampleSet gets its samples.
struct SampleRecipe {
  std::int64_t count;
  std::function<Batch(std::span<const std::int64_t> samples)> make;  ///< Any number of threads may call it at once
  bool readsFiles = false;
  std::vector<std::string> classNames{};
};

SampleSet sampleSetOf(SampleRecipe recipe, std::int64_t batchSize, bool shuffles, std::optional<std::int64_t> seed);

}  // namespace lamina::detail
