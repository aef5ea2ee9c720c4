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
  static Predictor& of(const Model& model);

  Tensors predict(const Model& model, const Tensors& inputs, const PredictOptions& options);

 private:
  /// All that a plan depends on, but for the weights.
  struct Key {
    std::vector<TensorType> types;
    std::vector<Dim> textLengths;
    std::uint64_t variant = 0;

    friend bool operator==(const Key&, const Key&) = default;
  };
  /// A compiled model with buffers to run it in, which one call has to itself.
  struct Runner {
    Key key;
    std::shared_ptr<const CompiledModel> compiled;
    Executor executor;
  };
  struct Entry {
    Key key;
    /// Makes the threads that arrive together wait for one plan, not make one each.
    std::shared_ptr<std::mutex> compiling = std::make_shared<std::mutex>();
    std::shared_ptr<const CompiledModel> compiled{};
    std::vector<Executor> idle{};
  };

  /// Nothing unless there is a plan for the weights that this thread sees.
  std::optional<Runner> borrow(const Key& key);
  /// Needs an Instant.
  Runner compile(const Model& model, const Key& key);
  void giveBack(std::optional<Runner> runner);
  /// Finds or adds it. The caller holds the mutex.
  Entry& entryFor(const Key& key);

  std::mutex mutex_;
  std::list<Entry> entries_;  // most recently used first
};

}  // namespace lamina::detail
