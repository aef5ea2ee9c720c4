// Each kernel but the products against its twin.
#include "core/generators.hpp"
#include "core/program.hpp"
#include "core/twins.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

namespace lamina::test {
namespace {

TEST_CASE("functions of floats match their twins") {
  const Function all = [](const Tensors& in) {
    const Tensor& x = in[0];
    return Tensors{ops::abs(x),      ops::sqrt(x),        ops::exp(x),       ops::log(x),         ops::tanh(x),
                   ops::sigmoid(x),  ops::softplus(x),    ops::silu(x),      ops::gelu(x, false), ops::relu(x),
                   ops::hardSilu(x), ops::hardSigmoid(x), ops::leakyRelu(x), ops::elu(x, 0.5F),   ops::mish(x),
                   ops::erf(x),      ops::sin(x),         ops::cos(x),       ops::floor(x),       ops::round(x)};
  };
  forAll(30,
         [&] { return compareWithTwins(all, {anyValues(anyShape(1, 3) + Shape{4}) * oneOf({0.001F, 1.0F, 8.0F})}); });

  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const float extreme : {0.0F, 0.49999997F, 0.55F, -2.5F, 999.0F, 1e6F, 1e-30F, -1e-30F, 30.0F, 80.0F, 89.0F,
                              500.0F, -500.0F, 3e38F, -3e38F, infinity, -infinity, NAN}) {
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

TEST_CASE("exponentials are accurate at every scale, and not only beside the largest") {
  std::vector<float> values;
  for (float x = 1e-20F; x < 86; x *= 1.01F) values.insert(values.end(), {x, -x});
  const Tensor x({std::ssize(values)}, values);
  const auto worstError = [&](const Tensor& got, const std::function<double(double)>& exact) {
    double worst = 0;
    for (std::size_t index = 0; index < values.size(); ++index) {
      worst = std::max(worst, std::abs(got.values()[index] / exact(values[index]) - 1));
    }
    return worst;
  };
  CHECK(worstError(ops::exp(x), [](double at) { return std::exp(at); }) < 5e-7);
  CHECK(worstError(ops::sigmoid(x), [](double at) { return 1 / (1 + std::exp(-at)); }) < 5e-7);
  CHECK(worstError(ops::tanh(x), [](double at) { return std::tanh(at); }) < 1e-6);
  CHECK(worstError(ops::elu(x), [](double at) { return at > 0 ? at : std::expm1(at); }) < 1e-6);
  CHECK(ops::exp(Tensor({2}, {0, 88.72F})).toVector()[0] == 1);
  CHECK(std::isfinite(ops::exp(Tensor({2}, {0, 88.72F})).toVector()[1]));
}

TEST_CASE("fused elementwise ops match their twins") {
  forAll(100, [] {
    const Shape shape = pick(0, 4) == 0 ? Shape{pick(1, 3), pick(500, 1100)} : anyShape(1, 4);
    const std::vector<int> choices = anyAmounts(4 * pick(1, 30), 0, 1000);
    const int axis = pick(0, shape.rank() - 1);
    const Function function = [&](const Tensors& in) {
      Tensors values{in[0], in[1], in[2], ops::flip(in[0], axis), ops::broadcastTo(in[2], shape)};
      for (auto choice = choices.begin(); choice != choices.end(); choice += 4) {
        const Tensor a = values[values.size() - 1 - choice[1] % 2];
        const Tensor b = values[choice[2] % values.size()];
        // Only inputs are compared, since rounding could tip a comparison of results.
        const Tensor holds = ops::logicalOr(ops::less(in[0], values[choice[3] % 5]), in[3]);
        const std::array results{a + b,     a * b,           ops::maximum(a, b), ops::where(holds, a, b),
                                 a * holds, ops::tanh(a - b)};
        values.push_back(ops::clip(results[choice[0] % results.size()], -2, 2));
      }
      return Tensors{values.back() + 4, values[values.size() / 2] + 4};
    };
    return compareWithTwins(function,
                            {anyValues(shape), anyValues(thinned(shape)), anyValues(thinned(shape)),
                             ops::less(anyValues(thinned(shape)), 0)},
                            pick(0, 2));
  });
}

TEST_CASE("denormal results are flushed, and the caller's own arithmetic is left as it was") {
  constexpr float smallest = std::numeric_limits<float>::min();
  const Function quarter = [](const Tensors& in) { return Tensors{(in[0] + smallest) * 0.25F}; };
  CHECK(std::ranges::count(runCompiled(quarter, {Tensor::zeros({1 << 20})}, 1, {}, 3)[0].toVector(), 0.0F) == 1 << 20);
  CHECK((Tensor::full({1}, smallest) * 0.25F).toVector()[0] == 0);
  const volatile float mine = smallest;
  CHECK(mine * 0.25F > 0);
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
    const int width = pick(1, oneOf({20, 200}));  // every other step takes the columns of a wide product backwards
    const Tensors operands{anyValues({pick(1, 5), 2, width}), anyValues({2, width}), anyValues({width}),
                           anyValues({width, width}) / width};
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
                         ops::sort(in[1], 0),
                         ops::argsort(ops::round(in[1]))};
        },
        {anyNumbers(shape), anyNumbers(anyShape(1, 2))});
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
        {spatial.input(oneOf({pick(1, 20), pick(1, 20), spatial.rank == 1 ? 112 : 16}), 30) - 2});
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
