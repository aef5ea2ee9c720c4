#pragma once

#include <lamina/layers/layer.hpp>
#include <lamina/models/training.hpp>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lamina::detail {
class ModelGraph;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

namespace detail {

/// A number that no other object has, not even a copy.
class ObjectNumber {
 public:
  ObjectNumber() noexcept;
  ObjectNumber(const ObjectNumber& /*other*/) noexcept : ObjectNumber() {}
  ObjectNumber& operator=(const ObjectNumber& other) noexcept;
  ~ObjectNumber() = default;

  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_;
};
}  // namespace detail

/// A model's inputs or its outputs: one Symbol, a list, or a map, which is ordered by key as in Keras.
class Endpoints {
 public:
  Endpoints(const Symbol& symbol) : symbols_{symbol} {}
  Endpoints(std::initializer_list<Symbol> symbols) : symbols_(symbols) {}
  Endpoints(Symbols symbols) : symbols_(std::move(symbols)) {}
  Endpoints(const std::map<std::string, Symbol>& named);

  const Symbols& symbols() const { return symbols_; }
  /// Empty unless it was made from a map.
  const std::vector<std::string>& keys() const { return keys_; }

 private:
  Symbols symbols_;
  std::vector<std::string> keys_;
};

struct ModelOptions {
  std::string name{};
};

struct PredictOptions {
  std::int64_t batchSize = 32;  ///< The most samples to run at once, which bounds the memory
  int threads = 0;              ///< 0 means one for each core
  bool verbose = false;         ///< Shows a progress bar on standard error, if that is a terminal
  DeviceType device = DeviceType::Cpu;
  ComputePrecision precision = ComputePrecision::Float32;
};

/// The layers that lead from some Symbols to others. It is a layer itself, so models nest.
class Model : public LayerOf<Model> {
 public:
  /// The `inputs` need not come from `Input`: any Symbols will do, which cuts a part out of another model.
  Model(const Endpoints& inputs, const Endpoints& outputs, const ModelOptions& options = {});

  /// Throws ValueError for a Sequential model that has no input shape yet.
  const Symbols& inputs() const;
  const Symbols& outputs() const;
  /// The only one of those. With a `call`, it is what that call of this model took or gave, in a model around it.
  Symbol input() const;
  Symbol output() const;
  Symbol input(std::size_t call) const { return Layer::input(call); }
  Symbol output(std::size_t call) const { return Layer::output(call); }
  /// The keys if there are any, and otherwise the layers' names.
  std::vector<std::string> inputNames() const;
  std::vector<std::string> outputNames() const;

  /// In Keras' order, and without those inside nested models.
  Layers layers() const;
  /// Throws ValueError if there is no such layer.
  Layer& layer(std::string_view name) const;

  /// A table of the layers, with their output shapes and costs, for you to print. `summarize` gives the same as data.
  [[nodiscard]] std::string summary() const;

  /// Computes the outputs for a batch of samples. Many threads may call this at once. The first call with each input
  /// shape compiles the model, and so does the first after a weight has changed.
  Tensors predict(const Tensors& inputs, const PredictOptions& options = {}) const;
  /// For one input and one output.
  Tensor predict(const Tensor& input, const PredictOptions& options = {}) const;

  // Training. Other threads may meanwhile do anything but train this model, which throws ValueError.

  /// Sets what `fit` minimises, and how. A model that was saved compiled is loaded compiled.
  void compile(const CompileOptions& options);
  /// Whether it was compiled or loaded so, and with what.
  bool isCompiled() const;
  CompileOptions compileOptions() const;
  /// The rate of the next update.
  double learningRate() const;
  /// Keeps the optimizer's state.
  void setLearningRate(const LearningRate& rate);

  /// Trains the weights that are trainable. A loss that is not finite throws ValueError, and its batch has no effect.
  History fit(const TensorList& inputs, const TensorList& targets, const FitOptions& options = {});
  /// The dataset does its own batching and shuffling.
  History fit(Dataset& data, const FitOptions& options = {});
  /// One update. The logs are those from before it.
  Logs trainOnBatch(const TensorList& inputs, const TensorList& targets, const TrainOnBatchOptions& options = {});
  /// The loss and the metrics, in inference mode.
  Logs evaluate(const TensorList& inputs, const TensorList& targets, const EvaluateOptions& options = {});
  Logs evaluate(Dataset& data, const EvaluateOptions& options = {});

  using Layer::forward;
  std::string className() const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;

 protected:
  /// An empty Sequential model.
  explicit Model(const ModelOptions& options);

 private:
  friend class detail::ModelGraph;

  explicit Model(std::shared_ptr<detail::ModelGraph> graph);
  Symbols ownInputs() const override;
  Symbols ownOutputs() const override;

  std::shared_ptr<detail::ModelGraph> graph_;
  detail::ObjectNumber number_;
};

/// A model of new layers with the same names and options, and with new weights. It is not compiled. Throws ValueError
/// for a class that overrides `forward`.
Model cloneModel(const Model& model);

}  // namespace lamina
LAMINA_END_PUBLIC
