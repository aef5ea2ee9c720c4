// The arguments and results of `compile`, `fit` and `evaluate`.
#pragma once

#include <lamina/core/device.hpp>
#include <lamina/core/precision.hpp>
#include <lamina/models/callbacks.hpp>
#include <lamina/models/cluster.hpp>
#include <lamina/models/losses.hpp>
#include <lamina/models/metrics.hpp>
#include <lamina/models/optimizers.hpp>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct CompileOptions {
  /// Without one, the model keeps the optimizer that it has, with its state, or else gets RMSprop.
  std::optional<Optimizer> optimizer{};
  Losses loss{};
  std::vector<double> lossWeights{};  ///< One for each output, or none
  std::vector<Metric> metrics{};      ///< For every output, unless `forOutput` says otherwise
  std::vector<Metric> weightedMetrics{};
};

/// One tensor or several, in the order of a model's inputs or its outputs.
class TensorList : public Tensors {
 public:
  TensorList() = default;
  TensorList(const Tensor& tensor) : Tensors{tensor} {}
  TensorList(std::initializer_list<Tensor> tensors) : Tensors(tensors) {}
  TensorList(Tensors tensors) : Tensors(std::move(tensors)) {}
};

/// Samples, along the first axis of each tensor.
struct Batch {
  TensorList inputs{};
  TensorList targets{};       ///< For every output, or for just those that have a loss or a metric
  TensorList sampleWeight{};  ///< None, one for all the targets, or one for each
};

/// Batches that are made on demand, for data that is larger than memory. Each new shape is compiled once.
class Dataset {
 public:
  virtual ~Dataset() = default;

  /// Called before each pass, which is the time to shuffle.
  virtual void startEpoch(int /*epoch*/) {}
  virtual std::int64_t batchCount() const = 0;
  /// A pass asks for them in order.
  virtual Batch batch(std::int64_t index) = 0;
};

struct FitOptions {
  std::int64_t batchSize = 32;
  int epochs = 1;       ///< The one to end with, also when `initialEpoch` is set
  bool verbose = true;  ///< Shows progress on standard error
  std::vector<AnyCallback> callbacks{};
  double validationSplit = 0;  ///< The share of the samples to hold out, from the end, before any shuffling
  Batch validationData{};      ///< Such as `{inputs, targets}`
  Dataset* validationDataset = nullptr;
  bool shuffle = true;
  std::map<std::int64_t, float> classWeight{};  ///< A class that is not listed has 1
  TensorList sampleWeight{};
  int initialEpoch = 0;
  /// Decides the shuffling, the dropout and the noise. By default it is drawn from the generator of `setRandomSeed`.
  std::optional<std::int64_t> seed{};
  int threads = 0;             ///< 0 means one for each core
  Cluster* cluster = nullptr;  ///< `batchSize` is then that of all its processes together
  DeviceType device = DeviceType::Cpu;
};

struct EvaluateOptions {
  std::int64_t batchSize = 32;
  TensorList sampleWeight{};
  int threads = 0;
  DeviceType device = DeviceType::Cpu;
  ComputePrecision precision = ComputePrecision::Float32;
};

struct TrainOnBatchOptions {
  TensorList sampleWeight{};
  std::map<std::int64_t, float> classWeight{};
  int threads = 0;
  DeviceType device = DeviceType::Cpu;
};

/// Each of the Logs, with a value for each epoch.
using History = std::map<std::string, std::vector<double>>;

}  // namespace lamina
LAMINA_END_PUBLIC
