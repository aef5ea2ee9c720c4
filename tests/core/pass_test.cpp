#include "backends/cpu/plan.hpp"
#include "backends/cpu/product/packing.hpp"
#include "core/twins.hpp"
#include "runtime/arena.hpp"
#include "runtime/device.hpp"
#include "support/support.hpp"

#include <algorithm>

namespace lamina::test {
namespace {

using namespace detail;

/// How many kernels run for `function` of an input and some constants. Its results are checked too.
std::size_t stepCount(const Function& function, const Tensors& operands, const Passes& passes = {}) {
  CHECK_EQ(compareWithTwins(function, operands, operands.size() - 1), "");
  return kernelsOf(function, operands, passes).size();
}

Tensors imageKernelAndChannels() { return {noise({1, 6, 6, 4}), noise({3, 3, 4, 4}, 2), noise({4}, 3)}; }

TEST_CASE("padding, bias, normalization, residual and activation become one convolution") {
  const Function block = [](const Tensors& in) {
    const Tensor y = ops::conv(ops::spatialPadding(in[0], 1), in[1]) + in[2];
    return Tensors{ops::relu(in[0] + (y * ops::exp(in[2]) + -in[2]))};
  };
  CHECK(stepCount(block, imageKernelAndChannels()) == 1);
  CHECK(stepCount(block, imageKernelAndChannels(), {{"fold padding"}}) == 2);
  CHECK(stepCount(block, imageKernelAndChannels(), {{"fuse epilogues"}}) == 2);
  CHECK(stepCount(block, imageKernelAndChannels(), {{"fuse epilogues", "fuse elementwise ops"}}) == 6);
  CHECK(stepCount(block, imageKernelAndChannels(), Passes::none()) == 9);
}

TEST_CASE("what would change a result is not fused") {
  const auto steps = [](const std::function<Tensor(const Tensor&, const Tensor&, const Tensor&)>& function) {
    return stepCount([&](const Tensors& in) { return Tensors{function(in[0], in[1], in[2])}; },
                     imageKernelAndChannels());
  };
  CHECK(steps([](auto x, auto kernel, auto scale) { return ops::relu(ops::conv(x, kernel)) * scale; }) == 2);
  CHECK(steps([](auto x, auto kernel, auto scale) {
          return (ops::conv(x, kernel, {.padding = Padding::Same}) + x) * scale;
        }) == 2);
  CHECK(steps([](auto x, auto kernel, auto scale) { return ops::conv(x, kernel) * ops::expandDims(scale, -1); }) == 2);
  CHECK(steps([](auto x, auto kernel, auto) { return ops::conv(x, kernel) * INFINITY; }) == 2);
  CHECK(steps([](auto x, auto kernel, auto) { return ops::conv(ops::pad(x, {1, 0}, {}, {.value = 1}), kernel); }) == 2);
  CHECK(steps([](auto x, auto kernel, auto) {
          return ops::conv(ops::pad(x, {1, 0}, {}, {.mode = PadMode::Circular}), kernel);
        }) == 2);
  CHECK(steps([](auto x, auto kernel, auto) { return ops::conv(ops::pad(x, {1, 0, 0, 0}, {}), kernel); }) == 2);
  CHECK(steps([](auto x, auto, auto) { return ops::maxPool(ops::spatialPadding(x - 2, 1), 2); }) == 3);
}

TEST_CASE("a gate on each channel goes into the next 1×1 kernel, where that is smaller than the image") {
  const auto isMoved = [](const Shape& image, int size, int stride, const std::vector<int>& pooledAxes) {
    const Function block = [&](const Tensors& in) {
      const Tensor gate = ops::sigmoid(ops::mean(in[0], pooledAxes, true) * 9);
      const Tensor y = ops::conv(image[0] == 1 ? in[0] * gate : gate * in[0], in[1], {.strides = stride});
      return Tensors{ops::relu(y * ops::exp(in[2]) + in[2] + ops::conv(in[0], in[1], {.strides = stride}))};
    };
    const Tensors operands{noise(image), noise({size, size, image.back(), 10}, 2), noise({10}, 3)};
    CHECK_EQ(compareWithTwins(block, operands, 2), "");
    return kernelsOf(block, operands).contains("matmul");
  };
  CHECK(isMoved({1, 7, 7, 19}, 1, 1, {1, 2}));
  CHECK(isMoved({3, 9, 14, 40}, 1, 1, {1, 2}));
  CHECK(!isMoved({1, 6, 6, 19}, 1, 1, {1, 2}));
  CHECK(!isMoved({1, 9, 9, 19}, 2, 1, {1, 2}));
  CHECK(!isMoved({1, 19, 19, 19}, 1, 2, {1, 2}));
  CHECK(!isMoved({1, 19, 19, 19}, 1, 1, {1, 3}));
  CHECK(!isMoved({2, 9, 9, 19}, 1, 1, {0, 1, 2}));
}

TEST_CASE("a max pool takes over its zero padding only where no zero could win") {
  const auto steps = [](float lowest, int margin) {
    return stepCount(
        [=](const Tensors& in) {
          return Tensors{ops::maxPool(ops::spatialPadding(ops::clip(in[0], lowest, 1), margin), 2)};
        },
        {noise({1, 6, 6, 4})});
  };
  CHECK(steps(0, 1) == 2);
  CHECK(steps(-0.5F, 1) == 3);
  CHECK(steps(0, 2) == 3);
}

TEST_CASE("Winograd's method is chosen where it pays") {
  const auto kernelFor = [](const Shape& image, int stride = 1) {
    const Function function = [=](const Tensors& in) {
      return Tensors{ops::conv(in[0], in[1], {.strides = stride, .padding = Padding::Same})};
    };
    return *kernelsOf(function, {Tensor::zeros(image), Tensor::zeros({3, 3, image.back(), 128})}).begin();
  };
  CHECK(kernelFor({1, 20, 20, 128}) == "winograd 4x4");
  CHECK(kernelFor({1, 6, 6, 128}) == "winograd 2x2");
  CHECK(kernelFor({1, 2, 2, 128}) == "conv");
  CHECK(kernelFor({1, 20, 20, 1}) == "conv");
  CHECK(kernelFor({1, 20, 20, 128}, 2) == "conv");
}

TEST_CASE("a product that two nodes read is computed once") {
  const Function function = [](const Tensors& in) {
    const Tensor y = ops::conv(in[0], in[1]);
    return Tensors{y, y * in[2], y + y};
  };
  CHECK(stepCount(function, imageKernelAndChannels()) == 3);
}

TEST_CASE("a channels-first network is transposed only at its ends") {
  const Function network = [](const Tensors& in) {
    constexpr DataFormat first = DataFormat::ChannelsFirst;
    const Tensor scale = ops::reshape(in[2], {4, 1, 1});
    const Tensor a = ops::relu(ops::conv(in[0], in[1], {.padding = Padding::Same, .dataFormat = first}) * scale);
    const Tensor b = ops::conv(ops::spatialPadding(a, 1, first), in[1], {.dataFormat = first}) + a;
    return Tensors{ops::maxPool(ops::concatenate({a, b}, 1), 2, {.dataFormat = first})};
  };
  // Two transposes, two convolutions, the concatenation and the pool.
  CHECK(stepCount(network, {noise({1, 4, 6, 5}), noise({3, 3, 4, 4}, 2), noise({4}, 3)}) == 6);
}

TEST_CASE("outputs may be inputs, constants, views and repeats") {
  const Function function = [](const Tensors& in) {
    const Tensor y = ops::reshape(in[0] * in[0], {-1});
    return Tensors{in[0], in[1] + 1, y, ops::reshape(in[0], {4, -1}), y, ops::tanh(y)};
  };
  CHECK(stepCount(function, imageKernelAndChannels()) == 2 + 4);  // each output has a buffer of its own to fill
}

TEST_CASE("a long chain needs only two buffers, or one if it can work in place") {
  const auto buffersOf = [](const std::function<Tensor(const Tensor&)>& link) {
    Trace trace;
    Tensor x = trace.input({{1024}});
    for (int step = 0; step < 100; ++step) x = link(ops::reshape(x, {step % 2 + 1, -1}));
    return compile(hostDevice(), trace, {x})->workspaceBytes() / 4096;
  };
  CHECK(buffersOf([](const Tensor& x) { return ops::softmax(x); }) == 2);
  CHECK(buffersOf([](const Tensor& x) { return ops::tanh(x); }) == 1);
}

TEST_CASE("nothing is overwritten that the same kernel still has to read") {
  const Function function = [](const Tensors& in) {
    const Tensor a = ops::softmax(in[0]);
    const Tensor b = ops::softmax(-in[0]);
    const Tensor c = ops::softmax(in[0] * 2);
    return Tensors{a + ops::flip(a, 0), ops::matmul(b, in[1]) + b, c * ops::slice(c, {{0, 1}}), ops::flip(c, 0) + 1};
  };
  CHECK_EQ(compareWithTwins(function, {noise({150, 40}), noise({40, 40})}, 1), "");
}

TEST_CASE("elementwise ops and the slices that they read become one kernel") {
  const Function gates = [](const Tensors& in) {
    const Tensors parts = ops::split(in[0], 2, -1);
    const Tensor gate = ops::sigmoid(parts[0]);
    return Tensors{ops::where(ops::greater(parts[1], 0), gate * ops::tanh(parts[1]), 1 - gate) + in[1]};
  };
  CHECK(stepCount(gates, {noise({3, 40}), noise({20})}) == 1);

  // What is broadcast, or is read from elsewhere too, is computed once.
  const Function shared = [](const Tensors& in) {
    const Tensor scale = ops::exp(ops::sum(in[0], {1}, true));
    const Tensor y = ops::tanh(in[0]);
    return Tensors{y, y * scale};
  };
  CHECK(stepCount(shared, {noise({3, 4})}) == 4);
}

TEST_CASE("a projection to heads takes its bias and scale, and attention transposes only its result") {
  const Function attention = [](const Tensors& in) {
    const Tensor heads = (ops::einsum("btx,xhd->bthd", {in[0], in[1]}) + in[2]) * 0.5F;
    const Tensor scores = ops::softmax(ops::einsum("bqhd,bkhd->bhqk", {heads, heads}));
    return Tensors{ops::einsum("bhqk,bkhd->bqhd", {scores, heads})};
  };
  CHECK(stepCount(attention, {noise({2, 7, 5}), noise({5, 3, 4}, 2), noise({3, 4}, 3)}) == 5);
}

TEST_CASE("the switch for a pass reaches a loop's body") {
  const auto arenaWith = [](const Passes& passes) {
    Trace trace;
    const Tensor x = trace.input({{2, 1024}});
    const auto step = [](const ScanValues& before) {
      const Tensor& item = before.items[0];
      return ScanValues{{ops::tanh(item) * ops::exp(item) + ops::abs(item) * before.carries[0]}};
    };
    return compile(hostDevice(), trace, ops::scan(step, {{Tensor::zeros({1024})}, {x}}).carries, {.passes = passes})
        ->workspaceBytes();
  };
  CHECK(arenaWith({}) < arenaWith({{"fuse elementwise ops"}}));  // which keeps what lies between the ops
}

TEST_CASE("a transpose that moves nothing costs nothing") {
  const Function moved = [](const Tensors& in) { return Tensors{ops::softmax(ops::moveAxis(in[0], 0, 1))}; };
  CHECK(stepCount(moved, {noise({1, 5, 3})}) == 1);
  CHECK(stepCount(moved, {noise({2, 5, 3})}) == 2);
}

TEST_CASE("buffers in the arena never overlap") {
  forAll(50, []() -> std::string {
    ArenaLayout arena;
    std::vector<std::pair<std::int64_t, std::int64_t>> live;
    for (int step = 0; step < 40; ++step) {
      if (!live.empty() && pick(0, 2) == 0) {
        const auto released = live.begin() + pick(0, static_cast<int>(live.size()) - 1);
        arena.release(released->first, released->second);
        live.erase(released);
        continue;
      }
      const std::int64_t bytes = pick(1, 500);
      const std::int64_t offset = arena.reserve(bytes);
      const auto overlaps = [&](const auto& other) {
        return offset < other.first + other.second && other.first < offset + bytes;
      };
      if (offset % 64 != 0 || offset + bytes > arena.size() || std::ranges::any_of(live, overlaps)) {
        return "a buffer is misplaced";
      }
      live.emplace_back(offset, bytes);
    }
    const std::int64_t size = arena.size();
    for (const auto& [offset, bytes] : live) arena.release(offset, bytes);
    return arena.reserve(size) == 0 ? "" : "the gaps were not merged";
  });
}

TEST_CASE("plans share packed weights only where those are the same") {
  const Tensor weights = noise({5, 3});
  const cpu::PackedLayout layout({{.segments = {0}, .segmentLength = 5, .rowStep = 3, .columns = 3}});
  const auto packed = layout.packShared(weights, ramp({3}));
  CHECK(layout.packShared(ops::reshape(weights, {15}), ramp({3})).get() == packed.get());
  CHECK(layout.packShared(weights, ramp({3}) + 1).get() != packed.get());
  CHECK(layout.packShared(weights, {}).get() != packed.get());
  CHECK(layout.packShared(weights * 2, ramp({3})).get() != packed.get());
}

}  // namespace
}  // namespace lamina::test
