#include "core/fail.hpp"
#include "io/json.hpp"
#include "model_source.hpp"

#include <algorithm>
#include <chrono>

namespace lamina::cli {
namespace {

using Clock = std::chrono::steady_clock;

Session makeSession(const Model& model, const Arguments& arguments) {
  SessionOptions options{.threads = arguments.threads, .device = arguments.device};
  for (const Symbol& input : model.inputs()) {
    const Shape shape =
        input.shape().with(0, arguments.batchSize != 0 ? arguments.batchSize : input.shape()[0].valueOr(1));
    if (!shape.isKnown()) {
      detail::fail<UsageError>("the input {} has the shape {}: choose its sizes with --input-shape",
                               detail::quote(input.layer().name()), input.shape());
    }
    options.inputShapes.push_back(shape);
  }
  Session session = detail::withContext(detail::printable(arguments.model), [&] { return Session(model, options); });
  for (std::size_t index = 0; index < options.inputShapes.size(); ++index) {
    if (session.inputType(index).dtype != DType::Float32) continue;  // zeros are valid ids in any vocabulary
    const Tensor noise = initializers::RandomUniform({.minval = 0, .maxval = 1, .seed = 0})(options.inputShapes[index]);
    std::ranges::copy(noise.values(), session.input(index).begin());
  }
  return session;
}

/// Calls `work` once, and then until the time is up or it returns false.
template <class Work>
void repeatFor(double seconds, const Work& work) {
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (work() && Clock::now() < end) {
  }
}

/// In order of length.
std::vector<double> timeRuns(Session& session, double seconds) {
  constexpr std::size_t mostRuns = 10'000'000;
  std::vector<double> milliseconds;
  repeatFor(seconds, [&] {
    const Clock::time_point start = Clock::now();
    session.run();
    milliseconds.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    return milliseconds.size() < mostRuns;
  });
  std::ranges::sort(milliseconds);
  return milliseconds;
}

/// Each layer's best time.
std::vector<LayerProfile> timeLayers(Session& session, double seconds) {
  std::vector<LayerProfile> best;
  repeatFor(seconds, [&] {
    std::vector<LayerProfile> layers = session.profile();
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
  Session session = makeSession(modelOf(arguments.model, loadOptionsOf(arguments)), arguments);
  session.run();  // the first run starts the threads and fills the caches

  const std::vector<double> milliseconds = timeRuns(session, arguments.seconds);
  const std::size_t runs = milliseconds.size();
  const double median = (milliseconds[(runs - 1) / 2] + milliseconds[runs / 2]) / 2;
  if (arguments.json) {
    Config result{{"median_ms", median}, {"min_ms", milliseconds[0]}, {"runs", runs}};
    if (arguments.profile) result.set("layers", describe(timeLayers(session, arguments.seconds)));
    fmt::print("{}\n", detail::writeJson(result));
  } else {
    if (arguments.profile) print(timeLayers(session, arguments.seconds));
    fmt::print("median {:.4g} ms, minimum {:.4g} ms, over {}\n", median, milliseconds[0], detail::countOf(runs, "run"));
  }
}

}  // namespace lamina::cli
