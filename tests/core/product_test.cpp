// Matrix products and convolutions against their twins.
#include "backends/cpu/product/winograd.hpp"
#include "core/generators.hpp"
#include "core/program.hpp"
#include "core/twins.hpp"

#include <array>
#include <tuple>

namespace lamina::test {
namespace {

/// A product, and then a random choice of what may be fused into it.
std::string compareFused(const std::function<Tensor(const Tensor&, const Tensor&)>& product, const Tensor& x,
                         const Tensor& weights, int channelAxis = -1) {
  const Shape shape = product(x, weights).shape();
  Shape channels = shape.slice(shape.resolveAxis(channelAxis));
  for (int axis = 1; axis < channels.rank(); ++axis) channels[axis] = 1;
  const std::vector<int> steps = anyAmounts(pick(0, 5), 0, 4);
  const Function function = [&](const Tensors& in) {
    Tensor y = product(in[0], in[2]);
    for (const int step : steps) {
      y = step == 0   ? y + in[3]
          : step == 1 ? in[4] * y
          : step == 2 ? in[1] + y
          : step == 3 ? ops::clip(y, -1, 2)
                      : ops::leakyRelu(y);
    }
    return Tensors{y};
  };
  // Positive weights and inputs keep the sums away from zero, where no relative tolerance would hold.
  return compareWithTwins(function,
                          {x + 0.75F, anyValues(shape), weights + 0.5F, anyValues(channels), anyValues(channels)},
                          pick(2, 3), 5e-5);
}

TEST_CASE("matrix products match their twin") {
  forAll(100, [] {
    const Shape batches = pick(0, 1) == 0 ? Shape{} : Shape{pick(1, 3), pick(1, 2)};
    const int depth = pick(1, 20);
    const int rows = pick(1, batches.rank() == 0 && depth < 8 ? 200 : 14);
    return compareFused(ops::matmul, anyValues(thinned(batches) + Shape{rows, depth}),
                        anyValues(thinned(batches) + Shape{depth, pick(1, 70)}));
  });
}

TEST_CASE("products of a few rows match their twin") {
  forAll(40, [] {
    const int depth = pick(1, 40);
    return compareFused(ops::matmul, anyValues({pick(1, 4), depth}), anyValues({depth, pick(1, 300)}));
  });
}

TEST_CASE("products of one row and deep weights match their twin") {
  forAll(6, [] {
    const int depth = pick(1024, 1030);
    return compareFused(ops::matmul, anyValues({1, depth}), anyValues({depth, pick(250, 620)}));
  });
}

TEST_CASE("products of transposed operands match their twin") {
  forAll(60, [] {
    const auto shuffled = [](const Shape& shape) {
      const int from = pick(0, shape.rank() - 1);
      const int to = pick(0, shape.rank() - 1);
      return std::tuple(ops::moveAxis(anyValues(shape), to, from) + 1, from, to);
    };
    const Shape batches{pick(1, 3), pick(1, 3)};
    const int depth = pick(1, 20);
    const auto left = shuffled(thinned(batches) + Shape{pick(1, 9), depth});
    const auto right = shuffled(thinned(batches) + Shape{depth, pick(1, 40)});
    const Function function = [&](const Tensors& in) {
      return Tensors{ops::matmul(ops::moveAxis(in[0], get<1>(left), get<2>(left)),
                                 ops::moveAxis(in[1], get<1>(right), get<2>(right)))};
    };
    return compareWithTwins(function, {get<0>(left), get<0>(right)}, pick(0, 1));
  });
}

std::string compareKernelGradient(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options) {
  const Function gradient = [&](const Tensors& in) {
    return vjp([&](const Tensors& at) { return Tensors{ops::conv(in[0], at[0], options)}; }, {kernel}, {in[1]})
        .gradients;
  };
  return compareWithTwins(gradient, {x + 0.75F, noise(ops::conv(x, kernel, options).shape()) + 0.5F}, 0, 5e-5);
}

TEST_CASE("the gradient of a convolution's kernel matches its twin") {
  forAll(60, [] {
    const Spatial window;
    const bool isDepthwise = pick(0, 2) == 0;
    const int groups = isDepthwise ? pick(2, 90) : pick(1, 2);
    const int channels = isDepthwise ? 1 : pick(1, 4);
    return compareKernelGradient(window.input(groups * channels, 8),
                                 window.kernel(channels, groups * (isDepthwise ? 1 : pick(1, 70))),
                                 {window.strides, window.padding, window.format, window.dilations});
  });
  // Pixels that are summed in several shares, and more rows than one block has.
  CHECK_EQ(compareKernelGradient(noise({2, 1201, 2}), noise({2, 2, 17}), {}), "");
  CHECK_EQ(compareKernelGradient(noise({2, 801, 19}), noise({4, 1, 19}), {.padding = Padding::Same}), "");
  CHECK_EQ(compareKernelGradient(noise({1, 5, 101}), noise({3, 101, 66}), {}), "");
  CHECK_EQ(compareKernelGradient(noise({1, 305, 3}), noise({301, 1, 3}), {}), "");
}

TEST_CASE("a large input's gradient, by Winograd's method, is the transposed convolution") {
  for (const Padding padding : {Padding::Valid, Padding::Same}) {
    const Tensor x = noise({3, 21, 18, 17});
    const Tensors operands{noise({3, 3, 17, 20}), noise(ops::conv(x, noise({3, 3, 17, 20}), {1, padding}).shape(), 2)};
    const Function gradient = [&](const Tensors& in) {
      return vjp([&](const Tensors& at) { return Tensors{ops::conv(at[0], in[0], {1, padding})}; }, {x}, {in[1]})
          .gradients;
    };
    const Tensors expected{ops::convTranspose(operands[1], operands[0], {1, padding})};
    CHECK(kernelsOf(gradient, operands).count("winograd 4x4") == 1);
    CHECK_EQ(onEachTarget([&] { return difference(runCompiled(gradient, operands, 2, {}, 3), expected); }), "");
  }
}

TEST_CASE("a bias that changes from run to run is fused, and takes in no constant") {
  const Function function = [](const Tensors& in) {
    const Tensor y = ops::matmul(in[0], in[2]) + ops::sum(in[1], {0});
    return Tensors{ops::relu(ops::matmul(y * in[3] + in[3], in[2]) + ops::sum(in[0], {0}))};
  };
  const Tensors operands{noise({3, 5}), noise({3, 5}, 2), noise({5, 5}), noise({5})};
  CHECK_EQ(compareWithTwins(function, operands, 2), "");
  CHECK(kernelsOf(function, operands).count("elementwise") == 0);
}

TEST_CASE("Winograd's convolutions match their twin") {
  forAll(10, [] {
    const int channels = pick(16, 21);
    const ConvOpOptions options{.padding = oneOf({Padding::Same, Padding::Valid})};
    return compareFused([&](const Tensor& x, const Tensor& kernel) { return ops::conv(x, kernel, options); },
                        anyValues({1, pick(9, 12), pick(9, 12), channels}), anyValues({3, 3, channels, pick(16, 35)}));
  });
}

TEST_CASE("each size of Winograd's tiles matches the direct kernel, whether or not it would be chosen") {
  forAll(30, [] {
    const int channels = pick(1, 35);
    const Tensor x = anyValues({pick(1, 2), pick(5, 24), pick(5, 24), channels});
    const Tensor weights = anyValues({3, 3, channels, pick(1, 40)});
    const std::vector<int> dilations = anyAmounts(2, 1, 2);
    const std::vector<int> margins = anyAmounts(4, 0, oneOf({1, 7}));
    const Tensor padded = ops::pad(x, {margins[0], margins[1], 0}, {margins[2], margins[3], 0});
    const Tensor expected = ops::leakyRelu(ops::conv(padded, weights, {.dilationRate = dilations}), 0.5F);
    const detail::cpu::native::Conv op{
        {{3, 1, dilations[0], {margins[0], margins[2]}}, {3, 1, dilations[1], {margins[1], margins[3]}}},
        {.activation = {{detail::op::Unary::Kind::LeakyRelu, 0.5F}}}};
    return onEachTarget([&, side = oneOf({2, 4})] {
      const detail::cpu::Kernel kernel =
          detail::cpu::winogradKernel(op, {{x.type(), weights.type()}, {nullptr, &weights}, expected.type()}, side);
      std::vector<float> result(expected.values().size(), NAN);
      std::vector<float> scratch(kernel.scratchBytes / sizeof(float), NAN);
      const std::array<const void*, 2> operands{x.values().data(), nullptr};
      kernel.run({operands.data(), result.data(), scratch.data(), &detail::sharedThreadPool(3)});
      return difference(Tensor(expected.shape(), result), expected, 1e-5);
    });
  });
}

TEST_CASE("convolutions match their twin") {
  forAll(150, [] {
    const Spatial spatial;
    const int groups = oneOf({1, 1, 2, 3});
    const int channels = pick(1, 4);
    const ConvOpOptions options{spatial.strides, spatial.padding, spatial.format, spatial.dilations};
    return compareFused([&](const Tensor& x, const Tensor& kernel) { return ops::conv(x, kernel, options); },
                        spatial.input(groups * channels, 30), spatial.kernel(channels, groups * pick(1, 36 / groups)),
                        spatial.format == DataFormat::ChannelsFirst ? 1 : -1);
  });
}

TEST_CASE("depthwise convolutions match their twin") {
  forAll(100, [] {
    const Spatial spatial;
    const int channels = pick(1, 35);
    const ConvOpOptions options{spatial.strides, spatial.padding, spatial.format, spatial.dilations};
    return compareFused([&](const Tensor& x, const Tensor& kernel) { return ops::depthwiseConv(x, kernel, options); },
                        spatial.input(channels, 40), spatial.kernel(channels, oneOf({1, 1, 2})));
  });
}

TEST_CASE("depthwise windows that share their inputs match their twin, also on long lines and in wide padding") {
  forAll(80, [] {
    const int size = oneOf({3, 5, 7});
    const int rows = pick(1, size + 1);
    const int channels = pick(1, 35);
    const int stride = pick(1, 2);
    const std::vector<int> margins = anyAmounts(4, 1, 9);
    const auto convolve = [&](const Tensor& x, const Tensor& kernel) {
      return ops::depthwiseConv(ops::pad(x, {margins[0] / 3, margins[1], 0}, {margins[2] / 3, margins[3], 0}), kernel,
                                {.strides = stride});
    };
    return compareFused(convolve, anyValues({1, rows + pick(0, 2), pick(0, 19) == 0 ? 270 : pick(5, 24), channels}),
                        anyValues({rows, size, channels, 1}));
  });
}

TEST_CASE("transposed convolutions match their twin") {
  forAll(80, [] {
    Spatial spatial;
    const Padding padding = std::exchange(spatial.padding, Padding::Same);  // any input size will do
    const int channels = pick(1, 3);
    const ConvTransposeOpOptions options{spatial.strides, padding, pick(0, 1) == 0 ? Sizes() : Sizes(1), spatial.format,
                                         spatial.dilations};
    return compareFused([&](const Tensor& x, const Tensor& kernel) { return ops::convTranspose(x, kernel, options); },
                        spatial.input(channels, 6), spatial.kernel(pick(1, 19), channels));
  });
}

struct RandomLink {
  int kind = pick(0, 4);
  int size = oneOf({1, 2, 3, 3, 5});
  int stride = oneOf({1, 1, 1, 2, 3});
  int dilation = oneOf({1, 1, 2});
  Padding padding = oneOf({Padding::Same, Padding::Same, Padding::Valid});

  /// `in` is the input of the chain, and a number for each channel.
  Tensor operator()(Tensor y, const Tensors& in) const {
    const Dim channels = y.shape().back();
    const Padding fitting = std::min(y.shape()[1].value(), y.shape()[-2].value()) < 9 ? Padding::Same : padding;
    const ConvOpOptions options{stride, fitting, DataFormat::ChannelsLast, dilation};
    Shape window;
    while (window.rank() < y.rank() - 2) window.append(window.rank() < 2 ? size : 1);
    const Shape point = ops::mean(Tensor::zeros(window), {}, true).shape();
    if (kind == 0) y = ops::maxPool(y, size, {stride, Padding::Same});
    if (kind == 1) y = ops::averagePool(y, size, {stride, Padding::Same});
    if (kind == 2) y = ops::depthwiseConv(y, noise(window + Shape{channels, 1}), options) * in[1];
    if (kind == 3) y = ops::silu(ops::conv(y, noise(point + Shape{channels, channels}) / 4, options) + in[1]);
    if (kind == 4) y = ops::conv(y, noise(point + Shape{channels, channels}) / 4) + in[1];
    if (kind == 4 && y.shape() == in[0].shape()) y = y + in[0];
    return y;
  }
};

TEST_CASE("chains, which run in bands, match their ops run one by one") {
  int chained = 0;
  forAll(40, [&] {
    // Large enough not to fit in cache, with one, two or three spatial axes.
    const Shape space = oneOf({Shape{pick(60, 90), pick(50, 90)}, Shape{pick(7, 12), 500}, Shape{pick(4000, 5000)},
                               Shape{pick(12, 20), 18, 18}});
    const int channels = pick(30, 40);
    const std::vector<RandomLink> links(pick(1, 10));
    const Function function = [&](const Tensors& in) {
      Tensor y = in[0];
      for (const RandomLink& link : links) y = link(y, in);
      return Tensors{y};
    };
    const Tensors operands{anyValues(Shape{pick(1, 3)} + space + Shape{channels}), anyValues({channels})};
    chained += kernelsOf(function, operands).contains("chain") ? 1 : 0;
    return difference(runCompiled(function, operands, 1, {}, pick(1, 3)), function(operands), 2e-5);
  });
  CHECK(chained > 15);
}

}  // namespace
}  // namespace lamina::test
