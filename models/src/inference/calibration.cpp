// One pass over the samples finds the ranges. Trials on a few of them then find the products that int8 would spoil.
#include <lamina/core/ops.hpp>
#include <lamina/models/calibration.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "inference/batches.hpp"
#include "inference/model_program.hpp"
#include "models/model_graph.hpp"
#include "models/streamed.hpp"
#include "models/subclasses.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lamina {

using namespace detail;

namespace {

/// A model traced for one batch.
struct BatchTrace {
  BatchTrace(const Model& model, const Tensors& batch) {
    Tensors inputs;
    for (const Tensor& input : batch) inputs.push_back(trace.input(input.type()));
    evaluation.textLengths.expect(measureTexts(model, batch));
    outputs = runModel(model, evaluation, inputs).values;
  }

  /// With the same random key each time, if the model draws numbers in inference.
  Tensors inputsFor(Tensors batch) const {
    if (evaluation.draws.keyInput()) batch.push_back(Tensor::of<std::int64_t>({2}, {0, 0}));
    return batch;
  }

  Trace trace;
  Evaluation evaluation = Evaluation::into(trace, false);
  Tensors outputs;
};

/// See `CalibrationReport::error`.
double errorAgainst(const Tensors& exact, const Tensors& rough) {
  double worst = 0;
  for (std::size_t index = 0; index < exact.size(); ++index) {
    const Tensor& y = exact[index];
    if (y.dtype() == DType::String || y.shape().elementCount() == 0) continue;
    const Shape bySample{y.rank() > 0 ? y.shape()[0] : 1, -1};
    const Tensor wanted = ops::reshape(ops::cast(y, DType::Float32), bySample);
    const Tensor given = ops::reshape(ops::cast(rough[index], DType::Float32), bySample);
    const Tensor isFinite = ops::less(ops::abs(wanted), std::numeric_limits<float>::infinity());
    const Tensor largest =
        ops::maximum(ops::max(ops::where(isFinite, ops::abs(wanted), 0)), std::numeric_limits<float>::min());
    const Tensor errors = ops::max(ops::where(isFinite, ops::abs(given - wanted), 0), {1}) / largest;
    const double error = ops::sqrt(ops::mean(ops::square(errors))).values()[0];
    worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
  }
  return worst;
}

class Calibrator {
 public:
  Calibrator(const Model& model, const CalibrateOptions& options)
      : model_(&model), options_(&options), queue_(&sharedQueue(*device_, options.threads)) {
    for (const HeldVariable& held : variablesOf(model)) {
      if (held.variable->type().dtype != DType::Float32) continue;
      const Tensor value = held.variable->value();
      const std::uint64_t fingerprint = fingerprints_[TensorAccess::storageId(value)] = fingerprintOf(value);
      weights_.emplace_back(held.path, fingerprint);
    }
  }

  void measure(const Tensors& batch) {
    std::vector<TensorType> types;
    std::ranges::transform(batch, std::back_inserter(types), &Tensor::type);
    std::vector<Dim> textLengths = measureTexts(*model_, batch);
    if (!traced_ || types != types_ || textLengths != textLengths_) {
      traced_.emplace(*model_, batch);
      ranges_ = compileRanges(*device_, traced_->trace, traced_->outputs,
                              Rounding{ComputePrecision::BFloat16}.narrowingsFor(traced_->evaluation.weights));
      types_ = std::move(types);
      textLengths_ = std::move(textLengths);
    }
    const Tensors bounds = run(*ranges_.program, traced_->inputsFor(batch));
    for (std::size_t index = 0; index < ranges_.weights.size(); ++index) {
      const std::uint64_t fingerprint = fingerprints_.at(ranges_.weights[index]);
      const float low = bounds[2 * index].values()[0];
      const float high = bounds[2 * index + 1].values()[0];
      if (!std::isfinite(high - low)) {
        fail<ValueError>("what meets the weight {} is not finite: look for NaNs in the samples",
                         quote(pathOf(fingerprint)));
      }
      Narrowing& range = measured_[fingerprint];
      range = {ComputePrecision::Int8, std::min(range.low, low), std::max(range.high, high)};
    }
  }

  CalibrationReport choose(const Tensors& samples) {
    std::vector<std::uint64_t> chosen;
    for (const auto& [fingerprint, range] : measured_) chosen.push_back(fingerprint);
    const Tensors exact = predict(samples, nullptr);
    const auto errorOf = [&](std::span<const std::uint64_t> some, ComputePrecision others) {
      return errorAgainst(exact, predict(samples, calibrationWith(some, others)));
    };
    CalibrationReport report{.error = errorOf(chosen, ComputePrecision::BFloat16)};
    if (report.error > options_->tolerance) {
      std::map<std::uint64_t, double> harms;
      for (const std::uint64_t& one : chosen) harms[one] = errorOf({&one, 1}, ComputePrecision::Float32);
      std::ranges::sort(chosen, {}, [&](std::uint64_t one) { return std::pair(harms.at(one), one); });
      std::size_t enough = 0;
      for (std::size_t tooMany = chosen.size(); tooMany - enough > 1;) {
        const std::size_t count = std::midpoint(enough, tooMany);
        (errorOf(std::span(chosen).first(count), ComputePrecision::BFloat16) <= options_->tolerance ? enough
                                                                                                    : tooMany) = count;
      }
      chosen.resize(enough);
      report.error = errorOf(chosen, ComputePrecision::BFloat16);
    }
    const CalibrationPtr calibration = calibrationWith(chosen, ComputePrecision::BFloat16);
    for (const auto& [path, fingerprint] : weights_) {
      if (!measured_.contains(fingerprint)) continue;
      (calibration->at(fingerprint).precision == ComputePrecision::Int8 ? report.int8Weights : report.keptWeights)
          .push_back(path);
    }
    setCalibration(*model_, calibration);
    return report;
  }

 private:
  const std::string& pathOf(std::uint64_t fingerprint) const {
    return std::ranges::find(weights_, fingerprint, &Weights::value_type::second)->first;
  }

  CalibrationPtr calibrationWith(std::span<const std::uint64_t> inInt8, ComputePrecision others) const {
    Calibration calibration;
    for (const auto& [path, fingerprint] : weights_) calibration[fingerprint] = {others};
    for (const std::uint64_t fingerprint : inInt8) calibration[fingerprint] = measured_.at(fingerprint);
    return std::make_shared<const Calibration>(std::move(calibration));
  }

  Tensors predict(const Tensors& samples, const CalibrationPtr& calibration) {
    const BatchTrace traced(*model_, samples);
    const Rounding rounding{calibration ? ComputePrecision::Int8 : ComputePrecision::Float32, calibration};
    ProgramOptions options;
    options.narrowings = rounding.narrowingsFor(traced.evaluation.weights);
    // The last trial lasts until this one has taken over the weights that it packed.
    trial_ = compile(*device_, traced.trace, traced.outputs, options);
    return run(*trial_, traced.inputsFor(samples));
  }

  Tensors run(const Program& program, const Tensors& inputs) const {
    const Workspaces::Lease workspace(ModelGraph::of(*model_).workspaces(), *device_, program.workspaceBytes());
    return runOnce(*device_, program, inputs, workspace.buffer(), *queue_);
  }

  using Weights = std::vector<std::pair<std::string, std::uint64_t>>;

  const Model* model_;
  const CalibrateOptions* options_;
  Device* device_ = &deviceOf(DeviceType::Cpu);
  Queue* queue_;
  Weights weights_;                                      // paths and fingerprints
  std::map<std::uint64_t, std::uint64_t> fingerprints_;  // by storage id
  Calibration measured_;
  // For batches like the last.
  std::vector<TensorType> types_;
  std::vector<Dim> textLengths_;
  std::optional<BatchTrace> traced_;
  RangeProgram ranges_;
  std::shared_ptr<const Program> trial_;
};

/// A few samples from all over, since they may be sorted by class.
Tensors trialSamplesOf(const RowsList& inputs, std::int64_t samples, std::int64_t batchSize) {
  const std::int64_t count = std::min({samples, batchSize, std::int64_t{32}});
  std::vector<std::int64_t> rows(count);
  for (std::int64_t index = 0; index < count; ++index) rows[index] = index * samples / count;
  Tensors picked;
  for (const RowsPtr& input : inputs) picked.push_back(input->count() == 0 ? input->readAll() : input->pick(rows));
  return picked;
}

}  // namespace

CalibrationReport detail::calibrateOn(const Model& model, const RowsList& inputs, const CalibrateOptions& options) {
  if (options.batchSize < 1) fail<ValueError>("batchSize must be at least 1, but got {}", options.batchSize);
  if (!(options.tolerance >= 0)) fail<ValueError>("tolerance cannot be {}", options.tolerance);
  const Tensors types = abstractOf(inputs);
  buildFor(model, types);
  checkSampleCountsMatch(model, types);
  const std::optional<std::int64_t> samples = sampleCount(model, types);
  if (samples == 0) throw ValueError("calibrating needs at least one sample");

  const Instant instant(statePartsOf(model));
  Calibrator calibrator(model, options);
  if (!samples) {
    const Tensors whole = readAll(inputs);
    calibrator.measure(whole);
    return calibrator.choose(whole);
  }
  for (std::int64_t first = 0; first < *samples; first += options.batchSize) {
    calibrator.measure(readBatch(inputs, first, std::min(options.batchSize, *samples - first)));
  }
  return calibrator.choose(trialSamplesOf(inputs, *samples, options.batchSize));
}

CalibrationReport calibrate(Model& model, const TensorList& inputs, const CalibrateOptions& options) {
  return calibrateOn(model, rowsOf(inputs), options);
}

}  // namespace lamina
