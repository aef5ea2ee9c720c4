#pragma once

#include "inference/compiled_model.hpp"

#include <list>
#include <memory>
#include <mutex>
#include <vector>

namespace lamina::detail {

/// How many samples there are, or nothing if the inputs and outputs do not all have an axis of them.
std::optional<std::int64_t> sampleCount(const Model& model, const Tensors& inputs);

/// Gives a model that has no input shape yet that of these inputs.
void buildFor(const Model& model, const Tensors& inputs);

/// Goes through the model with just the strings of a batch, which has these types and starts at sample `first`.
std::vector<Dim> measureTexts(const Model& model, const Tensors& inputs, const std::vector<TensorType>& types,
                              std::int64_t first);

/// `Model::predict`: splits the samples into batches, and keeps what it compiled for the latest few input shapes.
class Predictor {
 public:
  Tensors predict(const Model& model, const Tensors& inputs, const PredictOptions& options);

 private:
  /// A compiled model with buffers to run it in, which one call has to itself.
  struct Runner {
    std::shared_ptr<const CompiledModel> compiled;
    Executor executor;
  };

  struct Entry {
    std::shared_ptr<const CompiledModel> compiled;
    std::uint64_t variant;
    std::vector<Executor> idle{};
  };

  Runner borrow(const Model& model, const std::vector<TensorType>& types, const std::vector<Dim>& textLengths);
  void giveBack(Runner runner);

  std::mutex mutex_;
  std::list<Entry> entries_;  // most recently used first
};

}  // namespace lamina::detail
