// Single kernels on one thread. Takes Google Benchmark's flags, such as --benchmark_filter=pad.
#include <lamina/lamina.hpp>

#include "core/memory.hpp"
#include "core/program.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <limits>

namespace lamina {
namespace {

Tensor noise(const Shape& shape) { return initializers::RandomUniform({.minval = -1, .maxval = 1, .seed = 0})(shape); }

/// Times `function` of an input, compiled as a model's layers are.
void timeCompiled(benchmark::State& state, const Shape& shape, const std::function<Tensor(const Tensor&)>& function) {
  detail::Trace trace;
  const Tensor result = function(trace.input({shape}));
  detail::Device& cpu = detail::deviceOf(DeviceType::Cpu);
  const std::shared_ptr<const detail::Program> program = compile(cpu, trace, {result});
  const detail::Buffers inputs{viewOn(cpu, noise(shape))};
  const detail::Buffers outputs{allocateOn(cpu, detail::byteCount(result.type()), "the result")};
  const detail::Buffer workspace = allocateOn(cpu, program->workspaceBytes(), "the workspace");
  const std::unique_ptr<detail::Binding> binding = program->bind(inputs, outputs, workspace);
  detail::Queue& queue = sharedQueue(cpu, 1);
  std::vector<detail::StepProfile> steps;
  binding->run(queue, &steps);
  while (state.KeepRunning()) binding->run(queue, nullptr);

  double flops = 0;
  for (const detail::StepProfile& step : steps) flops += step.flops;
  if (flops > 0) state.counters["FLOP"] = {flops, benchmark::Counter::kIsIterationInvariantRate};
  if (flops == 0) state.SetItemsProcessed(state.iterations() * shape.elementCount());
  state.SetLabel(std::string(steps.back().kernel));
}

void matmul(benchmark::State& state) {
  timeCompiled(state, {state.range(0), state.range(1)},
               [&](const Tensor& x) { return ops::matmul(x, noise({state.range(1), state.range(2)})); });
}
BENCHMARK(matmul)
    ->ArgNames({"rows", "depth", "columns"})
    ->Args({1, 32, 64})
    ->Args({1, 128, 512})
    ->Args({128, 256, 1024})
    ->Args({3136, 24, 144})
    ->Args({1024, 4096, 1024});

Shape imageOf(const benchmark::State& state) { return {1, state.range(0), state.range(0), state.range(1)}; }

void conv3x3(benchmark::State& state) {
  timeCompiled(state, imageOf(state), [&](const Tensor& x) {
    return ops::conv(x, noise({3, 3, state.range(1), state.range(1)}), {.padding = Padding::Same});
  });
}
BENCHMARK(conv3x3)->ArgNames({"side", "channels"})->Args({128, 16})->Args({56, 64})->Args({14, 256})->Args({7, 512});

void depthwise(benchmark::State& state) {
  timeCompiled(state, imageOf(state), [&](const Tensor& x) {
    return ops::depthwiseConv(x, noise({state.range(2), state.range(2), state.range(1), 1}),
                              {.strides = static_cast<int>(state.range(3)), .padding = Padding::Same});
  });
}
BENCHMARK(depthwise)->ArgNames({"side", "channels", "size", "stride"})->ArgsProduct({{14, 56}, {144}, {3, 5}, {1, 2}});

void rowwise(benchmark::State& state, Tensor (*function)(const Tensor&)) { timeCompiled(state, {128, 256}, function); }
BENCHMARK_CAPTURE(rowwise, silu, ops::silu);
BENCHMARK_CAPTURE(rowwise, tanh, ops::tanh);
BENCHMARK_CAPTURE(rowwise, gelu, [](const Tensor& x) { return ops::gelu(x, false); });
BENCHMARK_CAPTURE(rowwise, softmax, [](const Tensor& x) { return ops::softmax(x); });

double secondsOf(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// `ops::pad` as a user calls it, on 16 MB, with its allocation and its threads: pin the process to time one core. The
/// counter is its best rate of writing over that of a memcpy between buffers that already exist.
void pad(benchmark::State& state, PadMode mode) {
  const bool channelsFirst = state.range(0) != 0;
  const Tensor x = noise(channelsFirst ? Shape{1, 64, 256, 256} : Shape{1, 256, 256, 64});
  const std::vector<int> margins = channelsFirst ? std::vector{2, 2} : std::vector{2, 2, 0};
  const std::vector<float> source = ops::pad(x, margins, margins).toVector();
  std::vector<float> target(source.size());
  double padding = std::numeric_limits<double>::infinity();
  double copying = padding;
  // Each has several turns in a row, so that both start with the caches in the same state.
  constexpr int turns = 5;
  while (state.KeepRunning()) {
    for (int turn = 0; turn < turns; ++turn) {
      padding = std::min(padding, secondsOf([&] { benchmark::DoNotOptimize(ops::pad(x, margins, margins, {mode})); }));
    }
    for (int turn = 0; turn < turns; ++turn) {
      copying =
          std::min(copying, secondsOf([&] {
                     benchmark::DoNotOptimize(std::memcpy(target.data(), source.data(), source.size() * sizeof(float)));
                   }));
    }
    state.SetIterationTime(padding);
  }
  state.counters["of_memcpy"] = copying / padding;
}

constexpr auto inBothFormats = [](auto* padding) {
  padding->ArgName("channels_first")->DenseRange(0, 1)->UseManualTime()->Iterations(40);
};
BENCHMARK_CAPTURE(pad, constant, PadMode::Constant)->Apply(inBothFormats);
BENCHMARK_CAPTURE(pad, zero, PadMode::Zero)->Apply(inBothFormats);
BENCHMARK_CAPTURE(pad, circular, PadMode::Circular)->Apply(inBothFormats);
BENCHMARK_CAPTURE(pad, reflection, PadMode::Reflection)->Apply(inBothFormats);
BENCHMARK_CAPTURE(pad, replication, PadMode::Replication)->Apply(inBothFormats);

}  // namespace
}  // namespace lamina

BENCHMARK_MAIN();
