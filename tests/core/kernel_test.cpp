// Each fast kernel against its twin, on random shapes that straddle the vector widths and the tile sizes.
#include "core/twins.hpp"
#include "support/support.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

namespace lamina::test {
namespace {

template <class T>
T oneOf(std::initializer_list<T> choices) {
  return std::data(choices)[pick(0, static_cast<int>(choices.size()) - 1)];
}

/// The last axis is often longer than a vector.
Shape anyShape(int leastRank, int mostRank) {
  Shape shape;
  for (int left = pick(leastRank, mostRank); left > 0; --left) shape.append(pick(1, left == 1 ? 37 : 4));
  return shape;
}

Tensor anyValues(const Shape& shape) { return noise(shape, pick(0, 1000)); }

Tensor anyNumbers(const Shape& shape) {
  const DType dtype = oneOf({DType::Float32, DType::Float32, DType::Int32, DType::Int64, DType::Bool});
  const Tensor values = anyValues(shape) * 3;
  return dtype == DType::Float32 ? values : ops::cast(ops::cast(values, DType::Int32), dtype);
}

/// One that broadcasts to `shape`.
Shape thinned(const Shape& shape) {
  Shape thin = shape.slice(pick(0, 2) == 0 ? pick(0, shape.rank()) : 0);
  for (int axis = 0; axis < thin.rank(); ++axis) thin[axis] = pick(0, 2) == 0 ? 1 : thin[axis];
  return thin;
}

std::vector<int> anyAmounts(int count, int least, int most) {
  std::vector<int> amounts(count);
  std::ranges::generate(amounts, [&] { return pick(least, most); });
  return amounts;
}

/// A batch of inputs that a random window fits in.
struct Spatial {
  int rank = pick(1, 3);
  std::vector<int> sizes = anyAmounts(rank, 1, rank == 3 ? 2 : 4);
  std::vector<int> strides = anyAmounts(rank, 1, 3);
  std::vector<int> dilations = anyAmounts(rank, 1, 2);
  Padding padding = oneOf({Padding::Valid, Padding::Same});
  DataFormat format = oneOf({DataFormat::ChannelsLast, DataFormat::ChannelsLast, DataFormat::ChannelsFirst});

  Tensor input(int channels, int slack) const {
    Shape shape{pick(1, 2)};
    for (int axis = 0; axis < rank; ++axis) {
      shape.append((padding == Padding::Valid ? (sizes[axis] - 1) * dilations[axis] : 0) +
                   pick(1, slack / rank / rank + 2));
    }
    return ops::moveAxis(anyValues(shape + Shape{channels}), -1, format == DataFormat::ChannelsFirst ? 1 : -1);
  }

  Tensor kernel(int inputs, int outputs) const {
    Shape shape;
    for (const int size : sizes) shape.append(size);
    return anyValues(shape + Shape{inputs, outputs});
  }
};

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

TEST_CASE("functions of floats match their twins") {
  const Function all = [](const Tensors& in) {
    const Tensor& x = in[0];
    return Tensors{ops::abs(x),      ops::sqrt(x),        ops::exp(x),       ops::log(x),      ops::tanh(x),
                   ops::sigmoid(x),  ops::softplus(x),    ops::silu(x),      ops::gelu(x),     ops::relu(x),
                   ops::hardSilu(x), ops::hardSigmoid(x), ops::leakyRelu(x), ops::elu(x, 0.5F)};
  };
  forAll(30,
         [&] { return compareWithTwins(all, {anyValues(anyShape(1, 3) + Shape{4}) * oneOf({0.001F, 1.0F, 8.0F})}); });

  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const float extreme :
       {0.0F, 1e-30F, -1e-30F, 30.0F, 80.0F, 89.0F, 500.0F, -500.0F, 3e38F, -3e38F, infinity, -infinity, NAN}) {
    CAPTURE(extreme);
    CHECK_EQ(compareWithTwins(all, {Tensor::full({3}, extreme)}), "");
  }
}

TEST_CASE("broadcasting ops match their twins") {
  forAll(80, [] {
    const Shape shape = anyShape(0, 4);
    return compareWithTwins(
        [](const Tensors& in) {
          const Tensor &a = in[0], &b = in[1];  // NOLINT(readability-isolate-declaration)
          return Tensors{a + b,
                         a - b,
                         a * b,
                         a / b,
                         ops::maximum(a, b),
                         ops::minimum(a, b),
                         ops::equal(a, b),
                         ops::less(a, b),
                         ops::greaterEqual(a, b),
                         ops::where(in[2], a, b),
                         ops::cast(a, DType::Int64)};
        },
        {anyNumbers(thinned(shape)), anyNumbers(thinned(shape)), anyNumbers(thinned(shape))}, pick(0, 2));
  });
}

TEST_CASE("copies match their twins") {
  forAll(100, [] {
    const Shape shape = anyShape(1, 5);
    std::vector<int> axes(shape.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::vector<Range> ranges;
    for (int& axis : axes) {
      std::swap(axis, axes[pick(0, shape.rank() - 1)]);
      ranges.push_back(pick(0, 1) == 0 ? Range{.step = oneOf({1, -1, 2})}
                                       : Range{pick(-5, 2), pick(-2, 30), oneOf({1, 3, -2})});
    }
    const int axis = pick(-shape.rank(), shape.rank() - 1);
    return compareWithTwins(
        [&](const Tensors& in) {
          return Tensors{ops::transpose(in[0], axes), ops::slice(in[0], ranges),
                         ops::concatenate({in[0], in[1], in[0]}, axis), ops::broadcastTo(in[2], shape),
                         ops::repeat(in[0], 3, axis)};
        },
        {anyNumbers(shape), anyNumbers(shape.with(axis, pick(0, 3))), anyNumbers(thinned(shape))});
  });
}

TEST_CASE("gathering matches its twin") {
  forAll(40, [] {
    const Tensor table = anyNumbers(anyShape(1, 3));
    const int axis = pick(0, table.rank() - 1);
    const Tensor indices = ops::floor(anyValues(anyShape(0, 2)) * table.shape()[axis].value());
    return compareWithTwins([&](const Tensors& in) { return Tensors{ops::take(in[0], in[1], axis)}; }, {table, indices},
                            pick(0, 1));
  });
}

TEST_CASE("a scan matches a plain loop") {
  forAll(30, [] {
    const int width = pick(1, 20);
    const Tensors operands{anyValues({pick(1, 5), 2, width}), anyValues({2, width}), anyValues({width}),
                           anyValues({width, width})};
    // The carries change places, and the body uses an input and a constant from outside.
    const auto step = [](const Tensors& in, const ScanValues& before) {
      const Tensor next = ops::tanh(ops::matmul(before.carries[1], in[3]) + before.items[0] * ops::exp(in[2]));
      return ScanValues{{next, before.carries[0]}, {next - before.carries[1]}};
    };
    const Function loop = [&](const Tensors& in) {
      Tensors carries{in[1], -in[1]};
      Tensors collected;
      for (const Tensor& item : ops::split(in[0], static_cast<int>(in[0].shape()[0].value()))) {
        const ScanValues after = step(in, {carries, {ops::squeeze(item, 0)}});
        carries = after.carries;
        collected.push_back(after.items[0]);
      }
      return Tensors{carries[0], carries[1], ops::stack(collected)};
    };
    const Function scan = [&](const Tensors& in) {
      const ScanValues end =
          ops::scan([&](const ScanValues& before) { return step(in, before); }, {{in[1], -in[1]}, {in[0]}});
      return Tensors{end.carries[0], end.carries[1], end.items[0]};
    };
    return compareWithTwins(scan, operands, pick(0, 2), 5e-5, loop);
  });
}

TEST_CASE("padding matches its twin") {
  forAll(200, [] {
    const Tensor x = anyNumbers(anyShape(1, 4));
    const std::vector<int> head = anyAmounts(pick(0, x.rank()), 0, oneOf({1, 6}));
    const std::vector<int> tail = anyAmounts(pick(0, x.rank()), 0, oneOf({1, 6}));
    const PadMode mode =
        oneOf({PadMode::Zero, PadMode::Constant, PadMode::Circular, PadMode::Reflection, PadMode::Replication});
    const PadOptions options{mode, mode == PadMode::Constant ? 1.0F : 0.0F};
    return compareWithTwins([&](const Tensors& in) { return Tensors{ops::pad(in[0], head, tail, options)}; }, {x}, 0,
                            0);
  });
}

TEST_CASE("reductions and row ops match their twins") {
  forAll(60, [] {
    const Shape shape = pick(0, 3) == 0 ? Shape{pick(1, 300), pick(1, 20)} : anyShape(1, 4);
    const int axis = pick(0, shape.rank() - 1);
    std::vector<int> axes{axis};
    if (const int other = pick(0, shape.rank() - 1); other != axis) axes.push_back(other);
    const bool keepDims = pick(0, 1) == 0;
    return compareWithTwins(
        [&](const Tensors& in) {
          return Tensors{ops::sum(ops::abs(in[0]), axes, keepDims),
                         ops::mean(in[0] + 4, axes),
                         ops::max(in[0], axes),
                         ops::min(in[0], axes),
                         ops::softmax(in[1], -1),
                         ops::logSoftmax(in[1], 0),
                         ops::cumsum(in[1] + 4, -1),
                         ops::sort(in[1], 0)};
        },
        {anyNumbers(shape), anyNumbers(anyShape(1, 2))});
  });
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

TEST_CASE("pooling and resizing match their twins") {
  forAll(80, [] {
    const Spatial spatial;
    const PoolOpOptions options{spatial.strides, spatial.padding, spatial.format};
    Shape sizes;
    for (const int size : anyAmounts(spatial.rank, 1, 7)) sizes.append(size);
    const ResizeOpOptions resizing{.dataFormat = spatial.format, .halfPixelCenters = pick(0, 1) == 0};
    return compareWithTwins(
        [&](const Tensors& in) {
          return Tensors{ops::maxPool(in[0], spatial.sizes, options), ops::averagePool(in[0], spatial.sizes, options),
                         ops::resize(in[0], sizes, resizing)};
        },
        {spatial.input(pick(1, 20), 30) - 2});
  });
}

TEST_CASE("work that is large enough to be shared among threads matches the twins") {
  const Function function = [](const Tensors& in) {
    const Tensor padded = ops::pad(in[0], {2, 1, 0}, {1, 2, 0}, {.mode = PadMode::Reflection});
    const Tensor filtered = ops::silu(ops::depthwiseConv(padded, in[1]));
    return Tensors{ops::transpose(filtered + 1, {0, 3, 1, 2}), ops::mean(padded, {1}),
                   ops::matmul(ops::maxPool(filtered, 4), in[2])};
  };
  CHECK_EQ(compareWithTwins(function, {noise({1, 90, 90, 20}), noise({2, 2, 20, 1}), noise({20, 140})}, 2), "");
}

TEST_CASE("a NaN is never hidden") {
  const Function function = [](const Tensors& in) {
    return Tensors{ops::relu(ops::conv(in[0], in[1])), ops::maxPool(in[0], 2),    ops::max(in[0], {1}), ops::min(in[0]),
                   ops::maximum(in[0], 0.0F),          ops::minimum(0.0F, in[0]), ops::softmax(in[0])};
  };
  forAll(20, [&] {
    std::vector<float> values = noise({1, 6, 19}).toVector();
    values[pick(0, 6 * 19 - 1)] = NAN;
    return compareWithTwins(function, {Tensor({1, 6, 19}, values), noise({2, 19, 17})}, 1);
  });
}

TEST_CASE("empty tensors pass through") {
  const Function function = [](const Tensors& in) {
    return Tensors{ops::sum(in[0], {1}), ops::relu(in[0]), ops::matmul(in[0], in[1]) + 1,
                   ops::pad(in[0], {1}, {2}, {.value = 5})};
  };
  CHECK_EQ(compareWithTwins(function, {Tensor::zeros({3, 0}), Tensor::zeros({0, 20})}, 1), "");
}

}  // namespace
}  // namespace lamina::test
