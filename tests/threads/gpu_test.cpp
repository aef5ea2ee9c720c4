#include "support/support.hpp"
#include "support/test_gpu.hpp"

#include <atomic>
#include <thread>

namespace lamina::test {
namespace {

TEST_CASE("many threads share a GPU") {
  const TestGpu gpu;
  const Model model = Sequential({3}).add(Dense(4, {.activation = "tanh"})).add(Dense(2));
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int run = 0; run < 50; ++run) {
        const Tensor x = noise({1 + run % 2, 3}, 100 * thread + run);
        if (!difference(model.predict(x, {.device = DeviceType::Cuda}) + 1, model.forward(x) + 1).empty()) ++wrong;
      }
    });
  }
  threads.clear();
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace lamina::test
