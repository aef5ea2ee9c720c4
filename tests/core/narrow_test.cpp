// Products in bfloat16 and int8, and the narrow values between them.
#include "backends/cpu/plan.hpp"
#include "backends/cpu/product/narrow_weights.hpp"
#include "core/compact.hpp"
#include "core/generators.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "core/twins.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace lamina::test {
namespace {

using detail::Narrowing;
using detail::Narrowings;
using detail::cpu::Encoding;

/// A function of one input, whose other operands are weights.
class Network {
 public:
  Network(Function function, Tensors operands) : function_(std::move(function)), operands_(std::move(operands)) {}

  Narrowings forAllWeights(const Narrowing& narrowing) const {
    Narrowings all;
    for (const Tensor& weight : std::span(operands_).subspan(1))
      all[detail::TensorAccess::storageId(weight)] = narrowing;
    return all;
  }

  Narrowings calibrated() const {
    detail::Trace trace;
    const Tensors outputs = traceInto(trace);
    const detail::RangeProgram ranges = compileRanges(*device_, trace, outputs, forAllWeights({}));
    const Tensors bounds = run(*ranges.program, nullptr);
    Narrowings found;
    for (std::size_t index = 0; index < ranges.weights.size(); ++index) {
      found[ranges.weights[index]] = {ComputePrecision::Int8, bounds[2 * index].values()[0],
                                      bounds[2 * index + 1].values()[0]};
    }
    return found;
  }

  /// Adds the names of its kernels to `kernels`.
  Tensors run(const Narrowings& narrowings, std::set<std::string_view>* kernels = nullptr) const {
    detail::Trace trace;
    const Tensors outputs = traceInto(trace);
    detail::ProgramOptions options;
    options.narrowings = narrowings;
    return run(*compile(*device_, trace, outputs, options), kernels);
  }

  Tensors twin() const {
    detail::Trace trace;
    const Tensors outputs = traceInto(trace);
    return runTwins(trace.finish(outputs), {operands_[0]});
  }

 private:
  Tensors traceInto(detail::Trace& trace) const {
    Tensors traced{trace.input(operands_[0].type())};
    for (const Tensor& weight : std::span(operands_).subspan(1)) traced.push_back(trace.constant(weight));
    return function_(traced);
  }

  Tensors run(const detail::Program& program, std::set<std::string_view>* kernels) const {
    const detail::Buffer workspace = allocateOn(*device_, program.workspaceBytes(), "a test");
    // As bytes, floats and halves alike, this shows in any result that reads it.
    std::fill_n(static_cast<unsigned char*>(workspace.memory.get()), workspace.bytes, 0xFF);
    detail::Buffers outputs;
    for (const TensorType& type : program.outputTypes())
      outputs.push_back(allocateOn(*device_, detail::byteCount(type), "a test"));
    std::vector<detail::StepProfile> steps;
    program.bind({viewOn(*device_, operands_[0])}, outputs, workspace)->run(sharedQueue(*device_, 3), &steps);
    for (std::size_t step = 0; kernels != nullptr && step < steps.size(); ++step) kernels->insert(steps[step].kernel);
    Tensors results;
    for (const TensorType& type : program.outputTypes())
      results.push_back(tensorIn(*device_, outputs[results.size()], type));
    return results;
  }

  Function function_;
  Tensors operands_;
  detail::Device* device_ = &detail::deviceOf(DeviceType::Cpu);
};

/// Weights that every arithmetic holds exactly: small whole numbers, and along `depthAxis` a 127 and a 0 that fix the
/// step of int8 at 1.
Tensor exactWeights(const Shape& shape, int depthAxis) {
  Tensor depths = ops::arange(shape[depthAxis]);
  if (depthAxis == -2) depths = ops::expandDims(depths, -1);
  return ops::where(ops::less(depths, 2), (1 - depths) * 127, ops::round(anyValues(shape) * 63));
}

/// With operands that need no rounding, every precision must give the twin's numbers.
std::string compareExactly(const std::function<Tensor(const Tensor&, const Tensor&)>& product, const Tensor& noise,
                           const Tensor& weights, std::set<std::string_view>& kernels) {
  const int lowest = -pick(0, 255);
  const Tensor x = ops::floor((noise + 1) * 128) + lowest;
  const Shape shape = product(x, weights).shape();
  const int ending = pick(0, 3);
  const Network network(
      [&](const Tensors& in) {
        const Tensor y = product(in[0], in[1]) * 0x1p-12F + in[2];
        return Tensors{ending == 0 ? y : ending == 1 ? ops::relu(y + in[3]) : ending == 2 ? ops::silu(y) : y + in[3]};
      },
      {x, weights, anyValues(shape.slice(-1)), anyValues(shape)});
  const Tensors expected = network.twin();
  return onEachTarget([&] {
    const Narrowing range{ComputePrecision::Int8, static_cast<float>(lowest), static_cast<float>(lowest + 255)};
    return difference(network.run(network.forAllWeights(range), &kernels), expected, 2e-5) +
           difference(network.run(network.forAllWeights({ComputePrecision::Int8}), &kernels), expected, 2e-5) +
           difference(network.run(network.forAllWeights({ComputePrecision::BFloat16}), &kernels), expected, 2e-5);
  });
}

void checkSomeAreNarrow(const std::set<std::string_view>& kernels) {
  using enum detail::simd::Arithmetic;
  const auto has = [](detail::simd::Arithmetic arithmetic) {
    return detail::simd::narrowProducts(arithmetic) != nullptr;
  };
  CHECK(kernels.contains("product of bfloat16 weights"));  // on the plainest target
  CHECK(kernels.contains("bfloat16 product") == has(BFloat16));
  CHECK(
      kernels.contains(has(Int8) || has(Int8Signed) || has(Int8InPairs) ? "int8 product" : "product of int8 weights"));
}

TEST_CASE("narrow matrix products match their twin") {
  std::set<std::string_view> kernels;
  forAll(40, [&] {
    const int depth = pick(0, 9) == 0 ? pick(1020, 1030) : pick(2, 40);
    const int rows = depth > 40 ? pick(1, 2) : pick(0, 4) == 0 ? pick(90, 120) : pick(1, 14);
    return compareExactly(ops::matmul, anyValues({rows, depth}),
                          exactWeights({depth, pick(9, rows < 3 ? 300 : 90)}, -2), kernels);
  });
  checkSomeAreNarrow(kernels);
}

TEST_CASE("narrow convolutions match their twin, also transposed") {
  std::set<std::string_view> kernels;
  forAll(50, [&] {
    Spatial spatial;
    spatial.format = DataFormat::ChannelsLast;
    const int channels = pick(2, 11);
    if (pick(0, 2) > 0) {
      const ConvOpOptions options{spatial.strides, spatial.padding, spatial.format, spatial.dilations};
      return compareExactly([&](const Tensor& x, const Tensor& kernel) { return ops::conv(x, kernel, options); },
                            spatial.input(channels, 20),
                            exactWeights(spatial.kernel(channels, pick(9, 40)).shape(), -2), kernels);
    }
    const ConvTransposeOpOptions options{.strides = spatial.strides, .padding = spatial.padding = Padding::Same};
    return compareExactly([&](const Tensor& x, const Tensor& kernel) { return ops::convTranspose(x, kernel, options); },
                          spatial.input(channels, 4), exactWeights(spatial.kernel(pick(9, 24), channels).shape(), -1),
                          kernels);
  });
  checkSomeAreNarrow(kernels);
}

TEST_CASE("encodings round to the nearest, and bytes clip") {
  const Encoding bytes = Encoding::covering(-1, 4.1F);
  const Tensor x = ops::concatenate({noise({200}) * 6, Tensor({4}, {0, 0x1.01p0F, 0x1.03p0F, -0x1.0102p0F})});
  std::vector<float> nearestHalves;
  for (const float value : x.values()) {
    int exponent = 0;
    const float fraction = std::frexp(value, &exponent);
    nearestHalves.push_back(std::ldexp(std::nearbyint(fraction * 256), exponent - 8));
    CHECK(std::bit_cast<float>(detail::cpu::roundToBFloat16(value)) == nearestHalves.back());
  }
  CHECK(std::isnan(std::bit_cast<float>(detail::cpu::roundToBFloat16(std::bit_cast<float>(0x7F800001U)))));
  const auto through = [&](const Encoding& encoding, std::int64_t first) {
    std::vector<float> stored(204);
    std::vector<float> back(204);
    for (const auto& [start, count] : {std::pair<std::int64_t, std::int64_t>(0, first), {first, 204 - first}}) {
      detail::simd::conversion()({}, &x.values()[start], encoding, stored.data(), count);
      detail::simd::conversion()(encoding, stored.data(), {}, &back[start], count);
    }
    return Tensor({204}, back);
  };
  forAll(10, [&] {
    return onEachTarget([&, first = pick(1, 40)] {
      const bool hasHalves = detail::simd::narrowProducts(detail::simd::Arithmetic::BFloat16) != nullptr;
      return difference(through(bytes, first), ops::clip(ops::round(x * 50), -50, 205) / 50) +
             (hasHalves ? difference(through({Encoding::Kind::BFloat16}, first), Tensor({204}, nearestHalves), 0) : "");
    });
  });
}

/// One of the blocks that image networks are made of, with two weights.
struct RandomBlock {
  int kind = pick(0, 7);

  Tensors weightsFor(int channels) const {
    const auto kernel = [&](int size) {
      return anyValues({size, size, channels, channels}) * (1.7 / size / std::sqrt(channels));
    };
    return {kind == 2 ? anyValues({3, 3, channels, 1}) / 2 : kernel(kind == 1 ? 3 : 1), kernel(1)};
  }

  Tensor operator()(const Tensor& x, const Tensor& first, const Tensor& second) const {
    const ConvOpOptions same{.padding = Padding::Same};
    switch (kind) {
      case 2: return ops::conv(ops::relu(ops::depthwiseConv(x, first, same)), second);
      case 3: return ops::conv(ops::maxPool(x, 2, {1, Padding::Same}), second);
      case 4: return ops::conv(x, first, {.strides = 2}) + ops::conv(x, second, {.strides = 2});
      case 5: return ops::conv(x * ops::sigmoid(ops::conv(ops::mean(x, {1, 2}, true), first)), second);
      case 6: return ops::conv(ops::silu(ops::conv(x, first) + x), second);
      case 7:
        return ops::reshape(
                   ops::matmul(ops::reshape(x, {-1, x.shape().back()}), ops::reshape(first, first.shape().slice(2))),
                   x.shape()) *
               x;
      default: return ops::relu(ops::conv(ops::relu(ops::conv(x, first, same)), second) + x);
    }
  }
};

TEST_CASE("values stay narrow between the kernels of any network, at a small cost") {
  std::set<std::string_view> kernels;
  forAll(isSanitized ? 8 : 40, [&] {
    const int channels = oneOf({16, 18, 35, 40, 64});
    const std::vector<RandomBlock> blocks(pick(1, 3));
    Tensors operands{anyValues({pick(1, 2), oneOf({5, 14, 70}), pick(5, 70), channels})};
    for (const RandomBlock& block : blocks) std::ranges::copy(block.weightsFor(channels), std::back_inserter(operands));
    const Function function = [&](const Tensors& in) {
      Tensor y = in[0];
      for (std::size_t index = 0; index < blocks.size(); ++index)
        y = blocks[index](y, in[2 * index + 1], in[2 * index + 2]);
      return Tensors{y};
    };
    const Network network(function, operands);
    const Tensors expected = function(operands);
    const Narrowings ranges = network.calibrated();
    return onEachTarget([&] {
      return difference(network.run({}), expected, 2e-5) +
             difference(network.run(network.forAllWeights({ComputePrecision::BFloat16}), &kernels), expected, 2e-2) +
             difference(network.run(ranges, &kernels), expected, 5e-2);
    });
  });
  checkSomeAreNarrow(kernels);
}

TEST_CASE("in bfloat16, a NaN stays in its own sample, and a loop's weights are narrow too") {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Network dense(
      [](const Tensors& in) { return Tensors{ops::matmul(in[0], in[1])}; },
      {ops::concatenate({noise({1, 33}), Tensor::full({1, 33}, nan), noise({1, 33})}), noise({33, 20})});
  CHECK_EQ(onEachTarget([&] {
             return difference(dense.run(dense.forAllWeights({ComputePrecision::BFloat16})), dense.twin(), 1e-2);
           }),
           "");

  const Network loop(
      [](const Tensors& in) {
        const auto step = [&](const ScanValues& before) {
          return ScanValues{{ops::matmul(before.carries[0], in[1]) + before.items[0]}};
        };
        return ops::scan(step, {{noise({2, 20})}, {in[0]}}).carries;
      },
      {noise({3, 2, 20}), noise({20, 20}) / 3});
  const Tensors narrow = loop.run(loop.forAllWeights({ComputePrecision::Int8, -1e-3F, 1e-3F}));
  CHECK_CLOSE(narrow, loop.run({}), 1e-2);
  CHECK(difference(narrow, loop.run({}), 1e-5) != "");
}

TEST_CASE("whole numbers that are held as bytes are multiplied and gathered as they lie") {
  const Tensor whole = ops::cast(ops::floor(noise({37, 50}) * 128), DType::Int32);
  const Tensor compact = detail::compacted(whole);
  REQUIRE(detail::compactElements(compact) != nullptr);
  CHECK(detail::compactElements(detail::compacted(whole + 1)) == nullptr);
  const Function function = [](const Tensors& in) {
    return Tensors{ops::matmul(in[0], in[1]) * 0.01F,
                   ops::matmul(ops::matmul(in[0], in[1]), ops::transpose(in[1], {1, 0})),
                   ops::take(in[1], ops::argmax(in[0], -1))};
  };
  const Network network(function, {noise({7, 37}), compact});
  std::set<std::string_view> kernels;
  CHECK_EQ(onEachTarget([&] { return difference(network.run({}, &kernels), function({noise({7, 37}), whole})); }), "");
  CHECK(kernels.contains("product of int8 weights"));
  CHECK(!kernels.contains("matmul"));
  CHECK_CLOSE(compact, whole);
}

}  // namespace
}  // namespace lamina::test
