#include "core/fail.hpp"
#include "io/json.hpp"
#include "layers/variable.hpp"
#include "model_source.hpp"
#include "models/profile.hpp"

#include <algorithm>
#include <chrono>

namespace lamina::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// What is timed.
struct Workload {
  std::function<void()> run;
  std::function<std::vector<LayerProfile>()> profile;
};

Tensor uniformNoise(const Shape& shape, std::int64_t seed) {
  return initializers::RandomUniform({.minval = 0, .maxval = 1, .seed = seed})(shape);
}

/// How many ids an input may take. Zero is valid in any vocabulary.
std::int64_t idsFor(const Symbol& input) {
  std::optional<std::int64_t> fewest;
  for (const LayerPtr& reader : input.layer().outboundLayers()) {
    const std::int64_t ids =
        reader->className() == "Embedding" ? detail::variablesOf(*reader)[0].variable->type().shape[0].value() : 1;
    fewest = std::min(ids, fewest.value_or(ids));
  }
  return std::min<std::int64_t>(fewest.value_or(1), 1 << 23);  // which a float counts exactly
}

Tensors randomInputs(const Model& model, const Arguments& arguments) {
  Tensors inputs;
  for (const Symbol& input : model.inputs()) {
    const Shape shape =
        input.shape().with(0, arguments.batchSize != 0 ? arguments.batchSize : input.shape()[0].valueOr(1));
    if (!shape.isKnown()) {
      detail::fail<UsageError>("the input {} has the shape {}: choose its sizes with --input-shape",
                               detail::quote(input.layer().name()), input.shape());
    }
    if (input.dtype() == DType::String) {
      inputs.push_back(Tensor::of(shape, std::vector<std::string>(shape.elementCount())));
    } else if (input.dtype() == DType::Float32) {
      inputs.push_back(uniformNoise(shape, 0));
    } else {
      inputs.push_back(ops::cast(ops::floor(uniformNoise(shape, 0) * idsFor(input)), input.dtype()));
    }
  }
  return inputs;
}

Workload inference(const Model& model, const Tensors& inputs, const Arguments& arguments) {
  SessionOptions options{.threads = arguments.threads, .device = arguments.device, .precision = arguments.precision};
  for (const Tensor& input : inputs) options.inputShapes.push_back(input.shape());
  const auto session = std::make_shared<Session>(model, options);
  for (std::size_t index = 0; index < inputs.size(); ++index) session->setInput(index, inputs[index]);
  return {[session] { session->run(); }, [session] { return session->profile(); }};
}

Loss lossOf(const Model& model, std::size_t output) {
  const std::vector<Loss> losses = model.compileOptions().loss.list();
  const auto named = std::ranges::find(losses, model.outputNames()[output], &Loss::output);
  if (named != losses.end()) return *named;
  return losses.empty() || !losses[0].output().empty() ? Loss() : losses[std::min(output, losses.size() - 1)];
}

Workload training(Model model, const Tensors& inputs, const Arguments& arguments) {
  if (!model.isCompiled()) model.compile({.optimizer = SGD(), .loss = "mse"});
  model.setLearningRate(0);  // the work is the same, and noise cannot make the weights diverge
  Batch batch{inputs};
  for (const Tensor& output : model.predict(inputs, {.threads = arguments.threads, .device = arguments.device})) {
    const bool takesIds = lossOf(model, batch.targets.size()).name().starts_with("sparse");
    batch.targets.push_back(takesIds ? Tensor::zeros(output.shape().slice(0, -1)) : uniformNoise(output.shape(), 1));
  }
  const TrainOnBatchOptions options{.threads = arguments.threads, .device = arguments.device};
  return {[=]() mutable { model.trainOnBatch(batch.inputs, batch.targets, options); },
          [=]() mutable { return detail::profileTraining(model, batch, options); }};
}

Workload workloadOf(const Arguments& arguments) {
  LoadOptions loading = loadOptionsOf(arguments);
  loading.compile = arguments.train;
  const Model model = modelOf(arguments.model, loading);
  const Tensors inputs = randomInputs(model, arguments);
  return detail::withContext(detail::printable(arguments.model), [&] {
    Workload workload = arguments.train ? training(model, inputs, arguments) : inference(model, inputs, arguments);
    workload.run();  // the first run starts the threads and fills the caches
    return workload;
  });
}

/// Calls `work` once, and then until the time is up or it returns false.
template <class Work>
void repeatFor(double seconds, const Work& work) {
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (work() && Clock::now() < end) {
  }
}

/// In order of length.
std::vector<double> timeRuns(const Workload& workload, double seconds) {
  constexpr std::size_t mostRuns = 10'000'000;
  std::vector<double> milliseconds;
  repeatFor(seconds, [&] {
    const Clock::time_point start = Clock::now();
    workload.run();
    milliseconds.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    return milliseconds.size() < mostRuns;
  });
  std::ranges::sort(milliseconds);
  return milliseconds;
}

/// Each layer's best time.
std::vector<LayerProfile> timeLayers(const Workload& workload, double seconds) {
  std::vector<LayerProfile> best;
  repeatFor(seconds, [&] {
    std::vector<LayerProfile> layers = workload.profile();
    for (std::size_t index = 0; index < best.size(); ++index) {
      layers[index].seconds = std::min(layers[index].seconds, best[index].seconds);
    }
    best = std::move(layers);
    return true;
  });
  return best;
}

ConfigValue describe(const std::vector<LayerProfile>& profile) {
  ConfigValue::List layers;
  for (const LayerProfile& layer : profile) {
    layers.emplace_back(Config{
        {"layer", layer.layer}, {"kernels", layer.kernels}, {"flops", layer.flops}, {"min_ms", 1e3 * layer.seconds}});
  }
  return layers;
}

void print(const std::vector<LayerProfile>& profile) {
  double total = 0;
  for (const LayerProfile& layer : profile) total += layer.seconds;
  fmt::print("{:>10} {:>6} {:>8}  Layer: kernels\n", "ms", "Share", "GFLOP/s");
  for (const LayerProfile& layer : profile) {
    const bool hasRate = layer.flops > 0 && layer.seconds > 0;
    fmt::print("{:10.4f} {:5.1f}% {:>8}  {}: {}\n", 1e3 * layer.seconds, total > 0 ? 100 * layer.seconds / total : 0,
               hasRate ? fmt::format("{:.1f}", layer.flops / layer.seconds / 1e9) : "", layer.layer,
               fmt::join(layer.kernels, ", "));
  }
}

}  // namespace

void bench(const Arguments& arguments) {
  const Workload workload = workloadOf(arguments);
  const std::vector<double> milliseconds = timeRuns(workload, arguments.seconds);
  const std::size_t runs = milliseconds.size();
  const double median = (milliseconds[(runs - 1) / 2] + milliseconds[runs / 2]) / 2;
  if (arguments.json) {
    Config result{{"median_ms", median}, {"min_ms", milliseconds[0]}, {"runs", runs}};
    if (arguments.profile) result.set("layers", describe(timeLayers(workload, arguments.seconds)));
    fmt::print("{}\n", detail::writeJson(result));
  } else {
    if (arguments.profile) print(timeLayers(workload, arguments.seconds));
    fmt::print("median {:.4g} ms, minimum {:.4g} ms, over {}\n", median, milliseconds[0], detail::countOf(runs, "run"));
  }
}

}  // namespace lamina::cli
