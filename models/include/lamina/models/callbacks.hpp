// What `fit` calls as it goes. The callbacks that write files are in io/callbacks.hpp.
#pragma once

#include <lamina/core/error.hpp>
#include <lamina/core/tensor.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <utility>

LAMINA_BEGIN_PUBLIC
namespace lamina {

class Model;

/// The loss and the metrics, by Keras' names. Those of the validation data begin with "val_".
using Logs = std::map<std::string, double>;

/// Where a call to `fit` stands. Epochs and batches count from 0.
struct TrainingRun {
  Model& model;
  int epoch = 0;
  int epochs = 0;
  std::int64_t batch = 0;
  std::int64_t batches = 0;
  Logs logs{};          ///< Of this epoch so far. What a callback adds at its end goes into the History
  bool isChief = true;  ///< False for all but the first process of a Cluster, which should print and write nothing
  bool stopTraining = false;  ///< Set this to end training after the current batch
  int initialEpoch = 0;       ///< A callback may change it as training begins
};

/// Override the events that you need.
class Callback {
 public:
  virtual ~Callback() = default;

  virtual void onTrainBegin(TrainingRun& /*run*/) {}
  virtual void onEpochBegin(TrainingRun& /*run*/) {}
  virtual void onBatchEnd(TrainingRun& /*run*/) {}
  virtual void onEpochEnd(TrainingRun& /*run*/) {}
  virtual void onTrainEnd(TrainingRun& /*run*/) {}
};

/// A callback that each `fit` takes a new copy of or, given `std::ref(callback)`, the callback itself.
class AnyCallback {
 public:
  /// Throws ValueError for a reference to a base class, whose copy would lack the rest.
  template <std::derived_from<Callback> Kind>
  AnyCallback(const Kind& callback) : make_([callback] { return std::make_shared<Kind>(callback); }) {
    if (typeid(callback) != typeid(Kind)) throw ValueError("pass a callback of an unknown class as std::ref(callback)");
  }
  template <std::derived_from<Callback> Kind>
  AnyCallback(std::reference_wrapper<Kind> callback)
      : make_([callback] { return std::shared_ptr<Callback>(std::shared_ptr<void>(), &callback.get()); }) {}

  /// The callback for one call to `fit`.
  std::shared_ptr<Callback> make() const { return make_(); }

 private:
  std::function<std::shared_ptr<Callback>()> make_;
};

/// Which way a monitored value improves. `Auto` knows the losses and the built-in metrics, whatever they are named.
enum class MonitorMode : std::uint8_t { Auto, Min, Max };

struct EarlyStoppingOptions {
  std::string monitor = "val_loss";
  double minDelta = 0;
  int patience = 0;
  MonitorMode mode = MonitorMode::Auto;
  std::optional<double> baseline{};
  bool restoreBestWeights = false;
  int startFromEpoch = 0;
};

/// Stops once `patience` epochs in a row have brought no improvement.
class EarlyStopping : public Callback {
 public:
  explicit EarlyStopping(EarlyStoppingOptions options = {}) : options_(std::move(options)) {}

  void onTrainBegin(TrainingRun& run) override;
  void onEpochEnd(TrainingRun& run) override;
  void onTrainEnd(TrainingRun& run) override;

 private:
  EarlyStoppingOptions options_;
  std::optional<double> best_;
  int waited_ = 0;
  Tensors bestWeights_;
};

struct ReduceLROnPlateauOptions {
  std::string monitor = "val_loss";
  double factor = 0.1;
  int patience = 10;
  MonitorMode mode = MonitorMode::Auto;
  double minDelta = 1e-4;
  int cooldown = 0;
  double minLr = 0;
};

/// Multiplies the learning rate by `factor` after `patience` epochs without improvement, and logs it.
class ReduceLROnPlateau : public Callback {
 public:
  explicit ReduceLROnPlateau(ReduceLROnPlateauOptions options = {});

  void onTrainBegin(TrainingRun& run) override;
  void onEpochEnd(TrainingRun& run) override;

 private:
  ReduceLROnPlateauOptions options_;
  std::optional<double> best_;
  int waited_ = 0;
  int cooling_ = 0;
};

/// Sets the learning rate before each epoch, and logs it.
class LearningRateScheduler : public Callback {
 public:
  using Schedule = std::function<double(int epoch, double learningRate)>;

  explicit LearningRateScheduler(Schedule schedule) : schedule_(std::move(schedule)) {}

  void onEpochBegin(TrainingRun& run) override;
  void onEpochEnd(TrainingRun& run) override;

 private:
  Schedule schedule_;
};

struct LambdaCallbackOptions {
  using Event = std::function<void(TrainingRun&)>;

  Event onEpochBegin{};
  Event onEpochEnd{};
  Event onTrainBegin{};
  Event onTrainEnd{};
  Event onBatchEnd{};
};

/// Calls the functions that it is given.
class LambdaCallback : public Callback {
 public:
  explicit LambdaCallback(LambdaCallbackOptions events) : events_(std::move(events)) {}

  void onTrainBegin(TrainingRun& run) override { call(events_.onTrainBegin, run); }
  void onEpochBegin(TrainingRun& run) override { call(events_.onEpochBegin, run); }
  void onBatchEnd(TrainingRun& run) override { call(events_.onBatchEnd, run); }
  void onEpochEnd(TrainingRun& run) override { call(events_.onEpochEnd, run); }
  void onTrainEnd(TrainingRun& run) override { call(events_.onTrainEnd, run); }

 private:
  static void call(const LambdaCallbackOptions::Event& event, TrainingRun& run) {
    if (event) event(run);
  }

  LambdaCallbackOptions events_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
