// What is particular to the CUDA back end. Its kernels meet their twins wherever the CPU's do.
#include "backends/cuda/driver.hpp"
#include "core/collective.hpp"
#include "core/generators.hpp"
#include "core/ids.hpp"
#include "core/memory.hpp"
#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "core/twins.hpp"
#include "ir/apply.hpp"
#include "runtime/device.hpp"
#include "support/test_gpu.hpp"

#include <set>

namespace lamina::test {
namespace {

using namespace detail;

Tensors runOnGpu(const Function& function, const Tensors& operands) {
  return runCompiled(function, operands, operands.size(), {}, 1, DeviceType::Cuda);
}

std::string compareWithCpu(const Function& function, const Tensors& operands, double tolerance = 1e-5) {
  return difference(runOnGpu(function, operands), function(operands), tolerance);
}

std::multiset<std::string_view> stepsOf(const Function& function, const Tensors& operands) {
  const TestGpu gpu;
  Device& device = deviceOf(DeviceType::Cuda);
  Trace trace;
  Tensors inputs;
  Buffers sources;
  Buffers targets;
  for (const Tensor& operand : operands) {
    inputs.push_back(trace.input(operand.type()));
    sources.push_back(viewOn(device, operand));
  }
  const std::shared_ptr<const Program> program = compile(device, trace, function(inputs));
  for (const TensorType& type : program->outputTypes())
    targets.push_back(allocateOn(device, byteCount(type), "a test"));
  const Buffer workspace = allocateOn(device, program->workspaceBytes(), "a test");
  std::vector<StepProfile> profile;
  program->bind(sources, targets, workspace)->run(sharedQueue(device, 1), &profile);
  std::multiset<std::string_view> names;
  for (const StepProfile& step : profile) names.insert(step.kernel);
  return names;
}

TEST_CASE("a tensor of any size makes the way to the GPU and back") {
  const TestGpu gpu;
  Device& device = deviceOf(DeviceType::Cuda);
  constexpr std::int64_t staged = cuda::Stream::stagingBytes / sizeof(float);
  for (const std::int64_t count : {std::int64_t{0}, std::int64_t{1}, staged, 2 * staged + 3}) {
    const Tensor x = ops::arange(count) * 1.0F;
    CHECK(std::ranges::equal(copyOf(device, viewOn(device, x), x.type()).values(), x.values()));
  }
}

TEST_CASE("a GPU that is out of memory says how much was needed") {
  const TestGpu gpu;
  const std::int64_t budget = memoryBudget();
  setMemoryBudget(std::int64_t{1} << 50);
  CHECK_REFUSES(ValueError, "not enough memory for a test: it needs 1000000000000 bytes",
                allocateOn(deviceOf(DeviceType::Cuda), 1'000'000'000'000, "a test"));
  setMemoryBudget(budget);
  CHECK(runOnGpu([](const Tensors& in) { return Tensors{in[0] + 1}; }, {ramp({1})})[0].toVector()[0] == 2);
}

TEST_CASE("useCudnnOnGpu chooses the kernel of a convolution's gradients, and not their values") {
  forAll(40, [] {
    const int groups = oneOf({1, 2, 4});
    const Tensor x = anyValues({pick(1, 2), pick(7, 9), pick(7, 40), 4});
    const Tensor filter = anyValues({pick(1, 3), pick(1, 3), 4 / groups, groups * pick(1, 2)});
    const std::vector strides{pick(1, 3), pick(1, 3)};
    const Padding padding = oneOf({Padding::Valid, Padding::Same});
    const Tensor y = ops::conv(x, filter, {strides, padding});
    const Tensors operands{x, filter, anyValues(y.shape())};
    const Function adjoints = [&](const Tensors& in) {
      const Function convolve = [&](const Tensors& pair) {
        return Tensors{ops::conv(pair[0], pair[1], {strides, padding})};
      };
      return vjp(convolve, {in[0], in[1]}, {in[2]}).gradients;
    };
    for (const bool usesCudnn : {true, false}) {
      const Conv2dBackpropInputOptions options{
          .strides = {1, strides[0], strides[1], 1}, .padding = padding, .useCudnnOnGpu = usesCudnn};
      const Function both = [&](const Tensors& in) {
        return Tensors{ops::conv2dBackpropInput(x.shape(), in[1], in[2], options),
                       ops::conv2dBackpropFilter(in[0], filter.shape(), in[2], options)};
      };
      if (stepsOf(both, operands).count(usesCudnn ? "cudnn" : "plain conv") != 2)
        return std::string("other kernels ran");
      if (std::string found = difference(runOnGpu(both, operands), adjoints(operands)); !found.empty()) return found;
    }
    return std::string();
  });
}

TEST_CASE("on a GPU, a product reads transposes in place, and what follows it is one kernel") {
  const Function layer = [](const Tensors& in) {
    return Tensors{ops::relu(ops::matmul(ops::moveAxis(in[0], 0, 1), ops::moveAxis(in[1], 0, 1)) * 2 + in[2])};
  };
  const Tensors operands{noise({5, 3}), noise({4, 5}, 2), noise({4}, 3)};
  CHECK(stepsOf(layer, operands) == std::multiset<std::string_view>{"cublas", "elementwise"});
  CHECK_EQ(compareWithTwins(layer, operands), "");
}

TEST_CASE("the gradients of each mode of padding are the CPU's") {
  forAll(60, [] {
    const Tensor x = anyValues(anyShape(1, 3));
    const std::vector<int> head = anyAmounts(x.rank(), 0, 7);
    const std::vector<int> tail = anyAmounts(x.rank(), 0, 7);
    const PadOptions options{
        oneOf({PadMode::Zero, PadMode::Constant, PadMode::Circular, PadMode::Reflection, PadMode::Replication})};
    const Function pad = [&](const Tensors& in) { return Tensors{ops::pad(in[0], head, tail, options)}; };
    return compareWithCpu([&](const Tensors& in) { return vjp(pad, {in[0]}, {in[1]}).gradients; },
                          {x, anyValues(pad({x})[0].shape()) + 2});
  });
}

TEST_CASE("axes that take a GPU several launches give the CPU's results") {
  forAll(12, [] {
    const int length = oneOf({pick(1, 70), pick(250, 1100), pick(33'000, 40'000)});
    const Tensor x = noise({pick(1, 2), length}, pick(1, 99));
    const Function all = [](const Tensors& in) {
      const Tensor whole = ops::cast(in[0] * 50, DType::Int32);
      const Tensor holed = ops::where(ops::less(in[0], -0.9F), NAN, ops::round(in[0] * 9));
      const Function lookUp = [&](const Tensors& table) { return Tensors{ops::take(table[0], whole)}; };
      return Tensors{ops::mean(in[0] + 2, {1}),
                     ops::max(in[0], {1}),
                     ops::sum(whole, {1}),
                     ops::cumsum(whole),
                     ops::cumsum(ops::abs(whole)),
                     ops::sort(holed),
                     ops::argsort(holed),
                     ops::argsort(whole),
                     vjp(lookUp, {Tensor::zeros({50})}, {ops::round(in[0] * 4)}).gradients[0]};
    };
    return compareWithCpu(all, {x});
  });
}

TEST_CASE("on a GPU, the last of equal indices wins, and integers follow the CPU's rules") {
  const Function put = [](const Tensors& in) {
    return Tensors{apply(op::Put{}, {in[0], ops::cast(in[1], DType::Int64), in[2]}, in[0].type())};
  };
  CHECK(runOnGpu(put, {ramp({4}), Tensor({5}, {2, 0, 2, 0, 2}), ramp({5}) * 10})[0].toVector() ==
        std::vector<float>{40, 2, 50, 4});
  const Function arithmetic = [](const Tensors& in) {
    return Tensors{ops::floorDivide(in[0], in[1]), ops::mod(in[0], in[1]), in[0] * in[1],
                   ops::cast(in[2], DType::Int32)};
  };
  constexpr std::int32_t lowest = std::numeric_limits<std::int32_t>::min();
  CHECK_EQ(compareWithCpu(arithmetic,
                          {Tensor::of<std::int32_t>({4}, {-7, 7, 5, lowest}),
                           Tensor::of<std::int32_t>({4}, {2, -2, 0, -1}), Tensor({3}, {NAN, 1e20F, -1e20F})},
                          0),
           "");
}

TEST_CASE("a bad index or id on a GPU is the CPU's error, also inside a loop") {
  const Function take = [](const Tensors& in) { return Tensors{ops::take(in[0], toIds(in[1], DType::Int32))}; };
  const Function loop = [&](const Tensors& in) {
    const auto step = [&](const ScanValues& before) { return ScanValues{{}, take({in[0], before.items[0]})}; };
    return ops::scan(step, {{}, {in[1]}}).items;
  };
  for (const Function& function : {take, loop}) {
    CHECK_REFUSES(ValueError, "the index 3 is out of range for a size of 3",
                  runOnGpu(function, {ramp({3}), Tensor({3}, {0, 3, 1})}));
    CHECK_REFUSES(ValueError, "whole numbers, but got nan", runOnGpu(function, {ramp({3}), Tensor({2}, {0, NAN})}));
    CHECK(runOnGpu(function, {ramp({3}), Tensor({2}, {2, -3})})[0].toVector() == std::vector<float>{3, 1});
  }
}

TEST_CASE("a GPU draws the CPU's random numbers, which differ at each step of a loop") {
  const Function draw = [](const Tensors& in) {
    const auto step = [&](const ScanValues&) { return ScanValues{{}, {randomUniform({in[0], 5, 2}, {3})}}; };
    return Tensors{randomUniform({in[0]}, {70}), ops::scan(step, {{}, {in[1]}}).items[0]};
  };
  const Tensors operands{Tensor::of<std::int64_t>({2}, {7, 3}), ramp({4})};
  CHECK_CLOSE(runOnGpu(draw, operands), runCompiled(draw, operands, 2, {}, 1), 0);
}

TEST_CASE("a cluster's sum leaves the GPU, and comes back") {
  const auto twice = [](std::span<float> values) {
    std::ranges::transform(values, values.begin(), [](float x) { return 2 * x; });
  };
  const Function function = [&](const Tensors& in) { return Tensors{sumAcross(in[0] + 1, twice) + 1}; };
  CHECK(runOnGpu(function, {ramp({2})})[0].toVector() == std::vector<float>{5, 7});
}

TEST_CASE("a GPU's program counts the tables that its steps hold, also inside a loop") {
  const TestGpu gpu;
  constexpr std::int64_t length = 1000;
  const auto step = [](const ScanValues& before) { return ScanValues{{}, {ops::resize(before.items[0], {length})}}; };
  Trace trace;
  const Tensors resized = ops::scan(step, {{}, {trace.input({{2, 1, 3, 1}})}}).items;
  // Each position has at least one source and its weight.
  CHECK(compile(deviceOf(DeviceType::Cuda), trace, resized)->ownBytes() >= length * (8 + 4));
}

TEST_CASE("a GPU runs one op at once") {
  const TestGpu gpu;
  const TensorTypes types{{{2, 1}}};
  const Tensors sums =
      deviceOf(DeviceType::Cuda).evaluate(op::Reduce{op::Reduce::Kind::Sum, 1, 2}, {ramp({2, 2})}, types);
  CHECK(sums[0].toVector() == std::vector<float>{3, 7});
}

}  // namespace
}  // namespace lamina::test
