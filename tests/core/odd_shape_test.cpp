// The kernels and passes for shapes that the usual ones would be slow on, against their twins.
#include "core/generators.hpp"
#include "core/normalization.hpp"
#include "core/twins.hpp"

namespace lamina::test {
namespace {

/// The gradients of a function of the operands before the last, which is the cotangent.
Function gradientsOf(const std::function<Tensor(const Tensors&)>& function) {
  return [function](const Tensors& in) {
    return vjp([&](const Tensors& at) { return Tensors{function(at)}; }, {in.begin(), in.end() - 1}, {in.back()})
        .gradients;
  };
}

std::string compareGradients(const std::function<Tensor(const Tensors&)>& function, Tensors operands,
                             double tolerance = 5e-5) {
  operands.push_back(anyValues(function(operands).shape()) + 0.5F);
  return compareWithTwins(gradientsOf(function), operands, 0, tolerance);
}

TEST_CASE("products with a few columns match their twin, and so do their gradients") {
  int thin = 0;
  forAll(50, [&] {
    const bool mixes = pick(0, 1) == 0;
    const int channels = mixes ? pick(1, 8) : pick(6, 40);
    const int size = mixes ? 1 : pick(1, 3);
    const ConvOpOptions options{.strides = mixes ? 1 : pick(1, 2), .padding = Padding::Same};
    const Tensor x = anyValues({pick(1, 2), mixes ? pick(64, 2200) : pick(1, 110), channels}) + 0.5F;
    const Tensor kernel = anyValues({size, channels, pick(1, mixes ? 8 : 4)}) + 0.5F;
    const auto product = [&](const Tensors& in) { return ops::conv(in[0], in[1], options); };
    const Shape shape = product({x, kernel}).shape();
    const Function fused = [&, clips = pick(0, 1) == 0](const Tensors& in) {
      const Tensor y = product({in[0], in[2]}) * in[3] + in[3] + in[1];
      return Tensors{clips ? ops::clip(y, -1, 3) : ops::tanh(y)};
    };
    const Tensors operands{x, anyValues(shape), kernel, anyValues(shape.slice(-1)) / 8};
    thin += kernelsOf(fused, operands).contains("thin product") ? 1 : 0;
    return compareWithTwins(fused, operands, pick(1, 2), 5e-5) + compareGradients(product, {x, kernel});
  });
  CHECK(thin > 25);
}

TEST_CASE("a few rows times a matrix that changes match their twin, either way round") {
  forAll(12, [] {
    const bool isTransposed = pick(0, 1) == 0;
    const int depth = pick(60, 90);
    const int columns = pick(70, 200);
    const Tensor x = anyValues({pick(1, 4), depth});
    const Function function = [&](const Tensors& in) {
      return Tensors{
          ops::relu(ops::matmul(in[0], isTransposed ? ops::transpose(in[1], {1, 0}) : in[1]) + in[2] + in[3])};
    };
    return compareWithTwins(function, {x, anyValues(isTransposed ? Shape{columns, depth} : Shape{depth, columns}),
                                       anyValues({columns}), anyValues(x.shape().with(1, columns))});
  });
}

TEST_CASE("the gradient of a matrix that many rows meet matches its twin") {
  forAll(8, [] {
    const int depth = pick(1, 30);
    return compareGradients(
        [](const Tensors& in) { return ops::matmul(in[0], in[1]); },
        {anyValues({pick(256, 1700), depth}) + 0.5F, anyValues({depth, pick(1, depth < 8 ? 140 : 20)})});
  });
}

TEST_CASE("a loop's gradient, with its matrices packed before it and their gradients after it, is the unrolled one's") {
  forAll(12, [] {
    const int units = pick(1, 40);
    const int steps = pick(1, 5);
    const Tensors operands{anyValues({steps, pick(1, 7), units}), anyValues({units, units}) / 4};
    const auto next = [](const Tensor& state, const Tensor& item, const Tensor& matrix) {
      return ops::tanh(ops::matmul(state, matrix) + item);
    };
    const Tensor start = anyValues(operands[0].shape().slice(1));
    const Function looped = gradientsOf([&](const Tensors& in) {
      const auto step = [&](const ScanValues& before) {
        return ScanValues{{next(before.carries[0], before.items[0], in[1])}};
      };
      return ops::scan(step, {{start}, {in[0]}}).carries[0];
    });
    const Function unrolled = gradientsOf([&](const Tensors& in) {
      Tensor state = start;
      for (const Tensor& item : ops::split(in[0], steps)) state = next(state, ops::reshape(item, start.shape()), in[1]);
      return state;
    });
    return compareWithTwins(looped, {operands[0], operands[1], anyValues(start.shape())}, 0, 5e-5, unrolled);
  });
}

TEST_CASE("the gradients of windows that keep the channels apart match their twins") {
  forAll(60, [] {
    const Spatial window;
    const int channels = pick(1, window.rank == 1 ? 70 : 20);
    const Tensor x = window.input(channels, 8);
    if (pick(0, 1) == 0) {
      const ConvOpOptions options{window.strides, window.padding, window.format, window.dilations};
      return compareGradients([&](const Tensors& in) { return ops::depthwiseConv(in[0], in[1], options); },
                              {x + 0.5F, window.kernel(channels, 1)});
    }
    return compareGradients(
        [&](const Tensors& in) {
          return ops::averagePool(in[0], window.sizes, {window.strides, window.padding, window.format});
        },
        {x});
  });
}

TEST_CASE("a large pool, which is taken an axis at a time, gives what its patches do") {
  const Tensor x = ops::round(noise({2, 11, 12, 3}) * 3);  // with many ties
  const Tensor patches = ops::reshape(ops::extractPatches(x, {6, 7}, {.strides = 1}), {2, 6, 6, 42, 3});
  const Function pool = [](const Tensors& in) { return Tensors{ops::maxPool(in[0], {6, 7}, {.strides = 1})}; };
  CHECK(kernelsOf(pool, {x}).count("pool") == 2);
  CHECK_CLOSE(pool({x})[0], ops::max(patches, {3}));
  CHECK_CLOSE(ops::averagePool(x, {6, 7}, {.strides = 1}), ops::mean(patches, {3}));
  // The first of the largest takes the cotangent.
  const Tensor cotangent = noise({2, 6, 6, 3});
  const auto firstLargest = [&](const Tensors& in) {
    const Tensor all = ops::reshape(ops::extractPatches(in[0], {6, 7}, {.strides = 1}), patches.shape());
    return Tensors{
        ops::reshape(ops::takeAlongAxis(all, ops::expandDims(ops::argmax(patches, 3), 3), 3), cotangent.shape())};
  };
  CHECK_CLOSE(vjp(pool, {x}, {cotangent}).gradients, vjp(firstLargest, {x}, {cotangent}).gradients);
}

TEST_CASE("resizing both axes at once gives what resizing one after the other does, also on several threads") {
  forAll(40, [] {
    const Shape input{pick(1, 3), pick(1, 40), pick(1, 40), oneOf({1, 2, 3, 4, 5, 40})};
    const Shape sizes{pick(1, 90), pick(1, 90)};
    const ResizeOpOptions options{
        .interpolation = oneOf({Interpolation::Nearest, Interpolation::Bilinear, Interpolation::Bicubic}),
        .antialias = pick(0, 1) == 0};
    const Tensor x = anyValues(input);
    // As rows of single elements, which take none of the fast paths.
    const auto along = [&](const Tensor& image, int axis) {
      const Tensor rows = ops::moveAxis(image, axis, -1);
      const Tensor resized = ops::resize(ops::reshape(rows, {-1, input[axis], 1}), {sizes[axis - 1]}, options);
      return ops::moveAxis(ops::reshape(resized, rows.shape().with(3, sizes[axis - 1])), -1, axis);
    };
    const Function function = [&](const Tensors& in) { return Tensors{ops::resize(in[0], sizes, options)}; };
    return difference(runCompiled(function, {x}, 1, {}, 3)[0], along(along(x, 1), 2));
  });
}

TEST_CASE("the gradient of resizing matches its twin") {
  forAll(30, [] {
    const Shape input{pick(1, 2), pick(1, 9), pick(1, 9), oneOf({1, 2, 3, 5, 19})};
    const Shape sizes{pick(1, 14), pick(1, 14)};
    const ResizeOpOptions options{
        .interpolation = oneOf({Interpolation::Nearest, Interpolation::Bilinear, Interpolation::Bicubic}),
        .antialias = pick(0, 1) == 0};
    const Function gradient = gradientsOf([&](const Tensors& in) { return ops::resize(in[0], sizes, options); });
    const Tensors operands{anyValues(input), anyValues(input.with(1, sizes[0]).with(2, sizes[1]))};
    if (options.interpolation == Interpolation::Bilinear) return compareWithTwins(gradient, operands);
    // The others have no twin, but a linear function's gradient is its adjoint.
    const auto dot = [](const Tensor& a, const Tensor& b) { return ops::sum(a * b) + 10; };
    return difference(dot(runCompiled(gradient, operands, 2, {}, 3)[0], operands[0]),
                      dot(ops::resize(operands[0], sizes, options), operands[1]));
  });
}

TEST_CASE("a formula that only a reduction reads matches its twin, whichever axes are short") {
  forAll(40, [] {
    Shape shape{oneOf({1, 2, 3, 4, 7, 20, 300}), oneOf({1, 2, 3, 17, 300})};
    const int place = pick(0, 2);
    shape = shape.slice(0, place) + Shape{9000 / shape.elementCount() + pick(1, 3)} + shape.slice(place);
    const std::vector<int> axes = oneOf<std::vector<int>>({{0}, {1}, {2}, {0, 1}, {1, 2}, {}});
    const Function function = [&, averages = pick(0, 1) == 0](const Tensors& in) {
      const Tensor y = ops::square(in[0] - in[1]);
      return Tensors{averages ? ops::mean(y, axes) : ops::max(y, axes)};
    };
    const Tensors operands{anyValues(shape), anyValues(thinned(shape))};
    return kernelsOf(function, operands).contains("elementwise") ? "it is not fused"
                                                                 : compareWithTwins(function, operands);
  });
}

TEST_CASE("normalizations and their gradients match their definitions") {
  forAll(40, [] {
    const Shape shape{pick(2, 3), pick(2, 5), pick(3, 70)};
    const std::vector<int> axes = oneOf<std::vector<int>>({{-1}, {2}, {0, 1}, {1, 2}});
    const bool isCentred = pick(0, 2) > 0;
    const int weights = pick(0, 2);
    const auto normalized = [&](const Tensors& in) {
      return detail::normalize(in[0], {.axes = axes,
                                       .epsilon = 0.01F,
                                       .isCentred = isCentred,
                                       .scale = weights > 0 ? std::optional(in[1]) : std::nullopt,
                                       .shift = weights > 1 ? std::optional(in[2]) : std::nullopt})
          .values;
    };
    const auto plain = [&](const Tensors& in) {
      const Tensor centred = isCentred ? in[0] - ops::mean(in[0], axes, true) : in[0];
      const Tensor y = centred / ops::sqrt(ops::mean(ops::square(centred), axes, true) + 0.01F);
      return weights == 0 ? y : weights == 1 ? y * in[1] : y * in[1] + in[2];
    };
    Tensors operands{anyValues(shape) + 2, anyValues(shape.slice(-1)), anyValues(shape.slice(-1))};
    const std::string forward =
        compareWithTwins([&](const Tensors& in) { return Tensors{normalized(in)}; }, operands, 0, 2e-5);
    operands.resize(1 + weights);
    operands.push_back(anyValues(shape));
    return forward + compareWithTwins(gradientsOf(normalized), operands, 0, 1e-4, gradientsOf(plain));
  });
}

TEST_CASE("the transform of real rows matches its definition, at any radix") {
  forAll(16, [] {
    const int length = 2 * oneOf({1, 2, 3, 8, 15, 32, 50, 61});
    const Function function = [](const Tensors& in) {
      const ComplexTensor spectrum = ops::rfft(in[0]);
      return Tensors{ops::concatenate({spectrum.real, spectrum.imaginary})};
    };
    const Tensors rows{anyValues({pick(1, 19), length})};
    return kernelsOf(function, rows).contains("fourier") ? compareWithTwins(function, rows) : "it has no kernel";
  });
}

TEST_CASE("very short softmaxes, frames, repeats and large transposes match their twins") {
  const Function function = [](const Tensors& in) {
    return Tensors{ops::softmax(ops::reshape(in[0], {-1, 3})),
                   ops::extractSequences(ops::reshape(in[0], {2, -1}), 40, 170),
                   ops::repeat(ops::repeat(ops::repeat(ops::reshape(in[0], {2, 3, 7, 5, -1}), 2, 3), 3, 2), 2, 1),
                   ops::transpose(in[0], {2, 1, 0})};
  };
  CHECK_EQ(compareWithTwins(function, {noise({21, 2, 35})}), "");
  CHECK(kernelsOf(function, {noise({21, 2, 35})}).count("broadcast") == 1);
}

TEST_CASE("pixels that a stride would skip are never computed") {
  forAll(20, [] {
    const int stride = pick(2, 3);
    const Function function = [&, padding = oneOf({Padding::Same, Padding::Valid})](const Tensors& in) {
      const Tensor inner = ops::relu(ops::conv(in[0], in[1], {.padding = padding}));
      const Tensor skip = padding == Padding::Same ? in[0] : ops::conv(in[0], in[1]);
      const Tensor block = ops::relu(ops::conv(inner, in[2]) + skip);
      return Tensors{ops::conv(block, in[2], {.strides = stride}), ops::conv(block, in[2] * 2, {.strides = stride})};
    };
    return compareWithTwins(
        function, {anyValues({2, pick(3, 10), pick(3, 10), 5}), anyValues({3, 3, 5, 5}), anyValues({1, 1, 5, 5})}, 2,
        5e-5);
  });
}

}  // namespace
}  // namespace lamina::test
