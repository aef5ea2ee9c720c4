// What may be done from several threads at once. It is a program of its own, for ThreadSanitizer to run.
#include "support/barrier.hpp"
#include "support/support.hpp"

#include <future>

namespace lamina::test {
namespace {

/// Starts `work` on several threads together. Each gives what it found wrong, or "".
void atOnce(const std::function<std::string(int thread)>& work) {
  constexpr int count = 4;
  Barrier start(count);
  std::vector<std::future<std::string>> results;
  results.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    results.push_back(std::async(std::launch::async, [&, thread] { return start.arriveAndWait(), work(thread); }));
  }
  for (std::future<std::string>& result : results) CHECK(result.get() == "");
}

/// Large enough for its work to be shared among threads.
Model network() {
  const Symbol image = Input({24, 24, 16});
  const Symbol rows = Reshape({22, -1})(BatchNormalization()(Conv2D(32, 3, {.activation = "relu"})(image)));
  return {image, Dense(3)(GRU(4)(rows))};
}

TEST_CASE("predict, with more shapes than it keeps plans for") {
  const Model model = network();
  const Tensor images = noise({12, 24, 24, 16});
  const Tensor expected = model.forward(images);
  atOnce([&](int thread) {
    std::string found;
    for (int round = 0; round < 6; ++round) {
      const Range samples{0, 1 + (3 * thread + round) % 12};
      found += difference(model.predict(ops::slice(images, {samples}), {.threads = 2}), ops::slice(expected, {samples}),
                          1e-4);
    }
    return found;
  });
}

TEST_CASE("the first predict of a model that is not built yet") {
  Sequential model;
  model.add(Dense(2, {.kernelInitializer = "ones"}));
  atOnce([&](int) { return difference(model.predict(ramp({1, 3})), Tensor::full({1, 2}, 6)); });
}

TEST_CASE("calling one model on Symbols, and asking it for its links") {
  const Symbol x = Input({2});
  const Model shared(x, Dense(2)(x));
  atOnce([&](int) {
    for (int call = 0; call < 200; ++call) {
      const Model around(x, shared(x));
      if (shared.outputShape(call) != Shape{None, 2} || x.layer().outboundLayers().empty()) return "a link is missing";
    }
    return "";
  });
  CHECK_NOTHROW(shared.outputShape(799));
}

TEST_CASE("Sessions, both new and copied") {
  const Model model = network();
  const Tensor image = noise({1, 24, 24, 16});
  const Tensor expected = model.forward(image);
  const Session first(model, {.threads = 2});
  atOnce([&](int thread) {
    Session session = thread % 2 == 0 ? first : Session(model, {.threads = 2});
    std::ranges::copy(image.values(), session.input(0).begin());
    for (int round = 0; round < 3; ++round) session.run();
    return difference(Tensor::wrap({1, 3}, session.output(0)), expected, 1e-4);
  });
}

TEST_CASE("loading and saving") {
  const Scratch scratch;
  const std::vector<Config> cases = readCases("files.jsonl");
  atOnce([&](int thread) {
    std::string found;
    for (const Config& row : cases) {
      if (row.contains("weights") || row.get<std::string>("file").find("applications") == std::string::npos) continue;
      const std::filesystem::path copy = scratch / (std::to_string(thread) + (thread % 2 == 0 ? ".keras" : ".h5"));
      saveModel(loadModel(specialFile(row.get<std::string>("file"))), copy);
      found += difference(loadModel(copy).predict(tensorsFrom(row.at("inputs"))), tensorsFrom(row.at("outputs")), 2e-5);
    }
    return found;
  });
  CHECK(scratch.fileNames().size() == 4);
}

}  // namespace
}  // namespace lamina::test
