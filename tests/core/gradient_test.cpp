#include "core/fail.hpp"
#include "core/twins.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

using namespace ops;
using In = const Tensors&;
using Scalar = std::function<Tensor(In)>;

/// Distinct values in (-1, 1), in a seeded order, none near another or near 0: a small step crosses no corner.
Tensor spaced(const Shape& shape, std::int64_t seed) {
  const std::vector<float> keys = noise(shape, seed).toVector();
  std::vector<float> values;
  const auto count = static_cast<float>(keys.size() + keys.size() % 2);
  for (const float key : keys) {
    const auto rank = static_cast<float>(std::ranges::count_if(keys, [key](float other) { return other < key; }));
    values.push_back((2 * rank + 1) / count - 1);
  }
  return {shape, values};
}

double dot(const Tensor& left, const Tensor& right) {
  double total = 0;
  for (std::size_t at = 0; at < left.values().size(); ++at) total += double{left.values()[at]} * right.values()[at];
  return total;
}

/// Compares each element of each gradient with a central difference.
std::string compareWithDifferences(const Scalar& function, const Shapes& shapes, float step = 2e-3F) {
  Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(spaced(shape, std::ssize(inputs) + 1));
  const Tensor cotangent = noise(function(inputs).shape(), 9);
  const Tensors gradients = vjp([&](In x) { return Tensors{function(x)}; }, inputs, {cotangent}).gradients;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (gradients[input].shape() != shapes[input]) return fmt::format("gradient {} has another shape", input);
    for (std::size_t at = 0; at < inputs[input].values().size(); ++at) {
      const auto moved = [&](float by) {
        std::vector<float> values = inputs[input].toVector();
        values[at] += by;
        Tensors changed = inputs;
        changed[input] = Tensor(shapes[input], values);
        return dot(function(changed), cotangent);
      };
      const double expected = (moved(step) - moved(-step)) / (2 * step);
      const float got = gradients[input].values()[at];
      if (!(std::abs(got - expected) <= 2e-3 * (1 + std::abs(expected)))) {
        return fmt::format("element {} of gradient {} is {}, not {}", at, input, got, expected);
      }
    }
  }
  return "";
}

#define CHECK_GRADIENT(expression, ...) \
  CHECK_EQ(compareWithDifferences([&](In x) { return expression; }, {__VA_ARGS__}), "")

TEST_CASE("gradients of functions of one element") {
  using Unary = Tensor (*)(const Tensor&);
  const std::vector<Unary> anywhere{abs,      exp,      expm1,      sin,        cos,       erf,    tanh,
                                    sigmoid,  softplus, silu,       mish,       relu,      relu6,  selu,
                                    hardSilu, floor,    ceil,       round,      sign,      square, negative,
                                    softsign, hardTanh, logSigmoid, tanhShrink, sparsePlus};
  for (std::size_t index = 0; index < anywhere.size(); ++index) {
    CAPTURE(index);
    CHECK_GRADIENT(anywhere[index](x[0] * 6.9F), {2, 5});
  }
  for (const Unary positive : std::vector<Unary>{sqrt, rsqrt, log, log1p}) CHECK_GRADIENT(positive(x[0] + 1.5F), {6});
  CHECK_GRADIENT(gelu(x[0] * 3, false) + gelu(x[0], true), {8});
  CHECK_GRADIENT(elu(x[0], 0.7F) + celu(x[0], 2) + leakyRelu(x[0], 0.3F), {8});
  CHECK_GRADIENT(hardSigmoid(x[0] * 5) + clip(x[0], -0.3F, 0.5F), {8});
}

TEST_CASE("gradients of arithmetic undo broadcasting") {
  using Binary = Tensor (*)(const Operand&, const Operand&);
  for (const Binary function : std::vector<Binary>{add, subtract, multiply, divide, arctan2, power}) {
    CHECK_GRADIENT(function(x[0] + 1.5F, x[1] + 2), {2, 1, 3}, {4, 1});
  }
  CHECK_GRADIENT(maximum(x[0], x[1]) + 2 * minimum(x[0], x[1]), {2, 3}, {4, 1, 1});
  CHECK_GRADIENT(mod(x[0] * 9, x[1] + 2.1F) + floorDivide(x[0], 0.4F), {4}, {});
  CHECK_GRADIENT(where(greater(x[0], 0), x[0] * x[0], x[1]), {2, 3}, {3});
  CHECK_GRADIENT(power(x[0], 3) + cast(cast(x[0] * 3, DType::Int32), DType::Float32), {4});
}

TEST_CASE("gradients of layout and indexing") {
  CHECK_GRADIENT(transpose(reshape(x[0], {2, 3, 2}), {2, 0, 1}), {12});
  CHECK_GRADIENT(broadcastTo(x[0], {2, 3, 4}) * repeat(x[0], 4, 1), {3, 1});
  CHECK_GRADIENT(slice(x[0], {{1, 3}, {.start = -1, .step = -2}, {.step = 2}}), {3, 5, 3});
  CHECK_GRADIENT(concatenate({x[0], x[1], x[0], sliceAxis(x[1], 1, {2, 1})}, 1), {2, 1}, {2, 3});
  const Tensor ids = Tensor::of<std::int32_t>({2, 2}, {2, -1, 0, 2});
  CHECK_GRADIENT(take(x[0], ids, 1), {2, 4, 2});
  CHECK_GRADIENT(scatterAdd(x[0], ids, 4), {2, 2, 3});
  for (const PadMode mode :
       {PadMode::Constant, PadMode::Zero, PadMode::Circular, PadMode::Reflection, PadMode::Replication}) {
    CHECK_GRADIENT(pad(x[0], {1, 0, 7}, {5, 2}, {mode}), {2, 1, 3});
  }
  for (const Interpolation interpolation :
       {Interpolation::Nearest, Interpolation::Bilinear, Interpolation::Bicubic, Interpolation::Area}) {
    CHECK_GRADIENT(resize(x[0], {5, 2}, {interpolation}), {1, 3, 4, 2});
  }
}

TEST_CASE("gradients along axes") {
  using Reduce = Tensor (*)(const Tensor&, const std::vector<int>&, bool);
  for (const Reduce function : std::vector<Reduce>{sum, mean, max, min, prod}) {
    CHECK_GRADIENT(function(x[0], {0, 2}, false), {2, 3, 2});
  }
  CHECK_GRADIENT(softmax(x[0], 0) + logSoftmax(x[0]), {3, 4});
  CHECK_GRADIENT(cumprod(x[0], 0) + topK(x[0], 1).values + irfft(rfft(x[0]), 4) * x[0], {3, 4});
  CHECK_GRADIENT(cumsum(x[0], 0) + sort(x[0]) * 2 + sort(x[0], 0), {3, 4});
}

TEST_CASE("gradients at ties, zeros and stops") {
  const auto at = [](const std::vector<float>& x, const std::function<Tensor(const Tensor&)>& function) {
    return grad(function)(Tensor({x.size()}, x)).toVector();
  };
  using Values = std::vector<float>;
  CHECK(at({2, 0, 3}, [](const Tensor& x) { return prod(x); }) == Values{0, 6, 0});
  CHECK(at({0, 0, 3}, [](const Tensor& x) { return prod(x); }) == Values{0, 0, 0});
  CHECK(at({1, 4, 4}, [](const Tensor& x) { return max(x); }) == Values{0, 0.5, 0.5});
  CHECK(at({4, 4, 1, 1}, [](const Tensor& x) { return sum(maxPool(reshape(x, {1, 4, 1}), 2)); }) == Values{1, 0, 1, 0});
  CHECK(at({2, 2, 1}, [](const Tensor& x) { return sum(sort(x) * ramp({3})); }) == Values{2, 3, 1});
  CHECK(at({0}, [](const Tensor& x) { return sum(relu(x) + abs(x) + sign(x) + power(x, 0)); }) == Values{0});
  CHECK(at({3}, [](const Tensor& x) { return sum(x * stopGradient(x)); }) == Values{3});
  CHECK(at({3}, [](const Tensor&) { return Tensor::zeros({}); }) == Values{0});
}

TEST_CASE("gradients of matrix products") {
  CHECK_GRADIENT(matmul(x[0], x[1]), {2, 3, 4}, {4, 2});
  CHECK_GRADIENT(matmul(x[0], x[1]), {2, 1, 3, 2}, {3, 2, 2});
  CHECK_GRADIENT(matmul(x[0], x[1]), {3}, {2, 3, 2});
  CHECK_GRADIENT(einsum("bij,kj->kbi", x), {2, 3, 2}, {4, 2});
}

TEST_CASE("gradients of convolutions and pools, with any window") {
  forAll(60, [] {
    const int rank = pick(1, 2);
    const int groups = pick(1, 2);
    const int channels = pick(1, 2);
    const int filters = groups * pick(1, 2);
    Shape spatial;
    Shape sizes;
    std::vector<int> pool;
    std::vector<int> strides;
    std::vector<int> dilations;
    std::vector<Margin> margins;
    for (int axis = 0; axis < rank; ++axis) {
      sizes.append(pool.emplace_back(pick(1, 3)));
      strides.push_back(pick(1, 3));
      spatial.append((pool.back() - 1) * dilations.emplace_back(pick(1, 2)) + pick(1, 3));
      margins.push_back({pick(0, 3), pick(0, 3)});
    }
    const Shape input = Shape{2} + spatial + Shape{std::int64_t{channels} * groups};
    const Padding padding = pick(0, 1) == 0 ? Padding::Valid : Padding::Same;
    const ConvOpOptions options{strides, Padding::Explicit, DataFormat::ChannelsLast, dilations, margins};
    const ConvTransposeOpOptions transposed{.strides = strides, .padding = padding, .dilationRate = dilations};
    // These are linear in each operand, so a long step is exact, and loses less to rounding.
    return compareWithDifferences([&](In x) { return conv(x[0], x[1], options); },
                                  {input, sizes + Shape{channels, filters}}, 0.5F) +
           compareWithDifferences([&](In x) { return convTranspose(x[0], x[1], transposed); },
                                  {input, sizes + Shape{filters, input.back()}}, 0.5F) +
           compareWithDifferences([&](In x) { return averagePool(x[0], pool, {strides, padding}); }, {input}, 0.5F) +
           compareWithDifferences([&](In x) { return maxPool(x[0], pool, {strides, padding}); }, {input});
  });
  CHECK_GRADIENT(depthwiseConv(x[0], x[1], {.strides = 2, .padding = Padding::Same}), {1, 4, 3, 2}, {3, 2, 2, 2});
  CHECK_GRADIENT(conv(x[0], x[1], {.dataFormat = DataFormat::ChannelsFirst}), {1, 2, 3, 2, 2}, {2, 2, 1, 2, 2});
}

TEST_CASE("a pool's gradient passes a clip only between its limits") {
  CHECK_GRADIENT(maxPool(relu(x[0]), 2, {.strides = 1}), {2, 3, 3, 2});
  CHECK_GRADIENT(maxPool(maxPool(clip(x[0], 0.2F, 0.8F), 2), 2, {.strides = 1}), {2, 7, 3});
  CHECK_GRADIENT(maxPool(relu(x[0]) + x[0], 2), {2, 4, 3});
}

TEST_CASE("the gradient of max pooling matches its twin") {
  const auto gradient = [](In x) {
    const auto pooled = [](In y) { return Tensors{maxPool(y[0], 3, {2, Padding::Same})}; };
    return vjp(pooled, {x[0]}, {x[1]}).gradients;
  };
  CHECK_EQ(compareWithTwins(gradient, {round(noise({2, 4, 3, 67}) * 2), noise({2, 2, 2, 67}, 2)}), "");
}

Tensor recurrence(In x) {
  const Tensor keeps = Tensor::of<bool>({4, 1}, {true, false, true, true});
  const ScanValues result = scan(
      [&](const ScanValues& before) {
        const Tensor next =
            where(before.items[1], tanh(matmul(before.carries[0], x[2]) + before.items[0]), before.carries[1]);
        return ScanValues{{next, before.carries[0]}, {matmul(next, x[2])}};
      },
      {{x[0], Tensor::zeros({2})}, {x[1], keeps}});
  return result.items[0] + result.carries[0] * result.carries[1];
}

TEST_CASE("the gradient of a scan reaches its carries, its sequences and what it takes from outside") {
  CHECK_GRADIENT(recurrence(x), {2}, {4, 2}, {2, 2});
  const auto nested = [](In x) {
    const auto step = [&](const ScanValues& before) {
      return ScanValues{{mean(recurrence({before.carries[0], before.items[0], x[2]}), {0})}};
    };
    return scan(step, {{x[0]}, {x[1]}}).carries[0];
  };
  CHECK_GRADIENT(nested(x), {2}, {2, 4, 2}, {2, 2});
}

TEST_CASE("the transforms nest") {
  const auto cube = [](const Tensor& x) { return x * x * x; };
  const auto [value, slope] = valueAndGrad(cube)(Tensor::full({}, 2));
  CHECK(value.values()[0] == 8);
  CHECK(slope.values()[0] == 12);
  CHECK(grad(grad(grad(cube)))(Tensor::full({}, 5)).values()[0] == 6);
  // The inner function takes a traced tensor from the outer one.
  CHECK_GRADIENT(grad([&](const Tensor& y) { return sum(tanh(conv(y, x[1]))); })(x[0]), {1, 4, 2}, {2, 2, 2});
  CHECK_GRADIENT(grad([&](const Tensor& y) { return sum(tanh(conv(x[0], y, {2, Padding::Same}))); })(x[1]), {1, 4, 2},
                 {3, 1, 2});
  CHECK_GRADIENT(grad([&](const Tensor& y) { return sum(tanh(convTranspose(x[0], y, {3}))); })(x[1]), {1, 3, 2},
                 {2, 2, 2});
}

TEST_CASE("what cannot be differentiated is refused") {
  CHECK_REFUSES(ShapeError, "but gave (3,)", grad([](const Tensor& x) { return x; })(ramp({3})));
  CHECK_REFUSES(ValueError, "int32", grad([](const Tensor& x) { return sum(x); })(arange(3)));
  CHECK_REFUSES(ValueError, "0 cotangents", vjp([](In x) { return x; }, {ramp({3})}, {}));
}

TEST_CASE("conv2dBackpropInput and conv2dBackpropFilter are the adjoints of the convolution") {
  const Tensor x = noise({2, 3, 6, 5});
  const Tensor filter = noise({2, 3, 3, 4}, 2);
  const Tensor y = conv(x, filter, {{2, 1}, Padding::Explicit, DataFormat::ChannelsFirst, {1, 2}, {{1, 0}, {2, 3}}});
  const Tensor g = noise(y.shape(), 3);
  const Conv2dBackpropInputOptions options{
      {1, 1, 2, 1}, Padding::Explicit, {0, 0, 0, 0, 1, 0, 2, 3}, DataFormat::ChannelsFirst, {1, 1, 1, 2}};
  CHECK(dot(conv2dBackpropInput(x.shape(), filter, g, options), x) == doctest::Approx(dot(y, g)));
  CHECK(dot(conv2dBackpropFilter(x, filter.shape(), g, options), filter) == doctest::Approx(dot(y, g)));

  const auto call = [&](const Conv2dBackpropInputOptions& given) {
    conv2dBackpropInput({2, 6, 5, 3}, filter, g, given);
  };
  CHECK_REFUSES(ShapeError, "give (2, 5, 3, 4)", call({}));
  CHECK_REFUSES(ValueError, "strides needs 4", call({.strides = {1, 1}}));
  CHECK_REFUSES(ValueError, "strides must be 1", call({.strides = {1, 1, 1, 2}}));
  CHECK_REFUSES(ValueError, "explicitPaddings needs 8", call({.padding = Padding::Explicit}));
  CHECK_REFUSES(ValueError, "must be empty", call({.explicitPaddings = options.explicitPaddings}));
  CHECK_REFUSES(ValueError, "causal", call({.padding = Padding::Causal}));
}

}  // namespace
}  // namespace lamina::test
