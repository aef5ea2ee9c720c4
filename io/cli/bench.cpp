#include "commands.hpp"
#include "core/fail.hpp"
#include "io/json.hpp"

#include <algorithm>
#include <chrono>

namespace lamina::cli {
namespace {

Session makeSession(const Model& model, const Arguments& arguments) {
  SessionOptions options{.threads = arguments.threads};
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

}  // namespace

void bench(const Arguments& arguments) {
  using Clock = std::chrono::steady_clock;
  Session session = makeSession(loadModel(arguments.model, loadOptionsOf(arguments)), arguments);
  session.run();  // the first run starts the threads and fills the caches

  constexpr std::size_t mostRuns = 10'000'000;
  std::vector<double> milliseconds;
  const auto end = Clock::now() + std::chrono::duration<double>(arguments.seconds);
  while (milliseconds.empty() || (Clock::now() < end && milliseconds.size() < mostRuns)) {
    const Clock::time_point start = Clock::now();
    session.run();
    milliseconds.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::ranges::sort(milliseconds);
  const std::size_t runs = milliseconds.size();
  const double median = (milliseconds[(runs - 1) / 2] + milliseconds[runs / 2]) / 2;
  if (arguments.json) {
    fmt::print("{}\n", detail::writeJson(Config{{"median_ms", median}, {"min_ms", milliseconds[0]}, {"runs", runs}}));
  } else {
    fmt::print("median {:.4g} ms, minimum {:.4g} ms, over {}\n", median, milliseconds[0], detail::countOf(runs, "run"));
  }
}

}  // namespace lamina::cli
