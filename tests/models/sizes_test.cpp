#include "core/fail.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

/// Positive weights and no biases, so that an impulse shows in every output that depends on it.
Symbol convolve(const Symbol& x, int kernel, int stride, Padding padding, int dilation = 1) {
  return Conv1D(1, kernel,
                {.strides = stride, .padding = padding, .dilationRate = dilation, .kernelInitializer = "ones"})(x);
}

Padding anyPadding() { return pick(0, 2) == 0 ? Padding::Valid : Padding::Same; }

Symbol randomStep(const Symbol& x) {
  switch (pick(0, 5)) {
    case 0: return convolve(x, pick(1, 5), pick(1, 3), anyPadding());
    case 1: return convolve(x, pick(2, 3), 1, anyPadding(), pick(1, 3));
    case 2: return Cropping1D({pick(0, 3), pick(0, 3)})(x);
    case 3: return ZeroPadding1D({pick(0, 2), pick(0, 2)})(x);
    case 4: return AveragePooling1D(pick(1, 3), {.padding = anyPadding()})(x);
    default: return convolve(x, 3, 1, Padding::Same);
  }
}

/// Down and up again, joined with a skip that is cropped by about as much as the way loses.
Symbol randomLevel(const Symbol& x, int depth) {
  const int stride = pick(2, 3);
  Symbol y =
      pick(0, 1) == 0 ? MaxPooling1D(stride, {.padding = anyPadding()})(x) : convolve(x, stride, stride, anyPadding());
  const int lost = pick(0, 2);
  y = convolve(depth > 1 ? randomLevel(y, depth - 1) : y, lost + 1, 1, Padding::Valid);
  y = pick(0, 1) == 0 ? UpSampling1D(stride)(y)
                      : Conv1DTranspose(1, stride, {.strides = stride, .kernelInitializer = "ones"})(y);
  // An inner level passes on the size that it was given, less what it lost, which padding makes up here.
  const Symbol skip = Cropping1D({lost * stride, pick(0, 3) == 0 ? 1 : 0})(x);
  const Symbol joined = pick(0, 1) == 0 ? Concatenate()({y, skip}) : Add()({y, skip});
  return convolve(ZeroPadding1D({lost * stride, 0})(joined), 1, 1, Padding::Valid);
}

Model randomNetwork() {
  const Symbol input = Input({None, 1});
  Symbol x = input;
  for (int step = pick(0, 2); step > 0; --step) x = randomStep(x);
  if (const int depth = pick(0, 2); depth > 0) x = randomLevel(x, depth);
  for (int step = pick(1, 2); step > 0; --step) x = randomStep(x);
  return {input, x};
}

/// The length of the output, if every layer really gives something.
std::optional<std::int64_t> execute(const Model& model, std::int64_t size) {
  Symbols everything;
  for (const LayerPtr& layer : model.layers()) everything.push_back(layer->output());
  try {
    const Tensors outputs = Model(model.inputs(), everything).forward(Tensors{Tensor::full({1, size, 1}, 1)});
    if (std::ranges::any_of(outputs, [](const Tensor& x) { return x.shape().elementCount() == 0; })) return {};
    return outputs.back().shape()[1].value();
  } catch (const ShapeError&) {
    return std::nullopt;
  }
}

TEST_CASE("the sizes that are found are those at which random fully convolutional networks really run" *
          doctest::skip(isSanitized)) {
  int constrained = 0;
  forAll(60, [&]() -> std::string {
    const Model model = randomNetwork();
    const FreeAxis axis = findSizes(model).axes.at(0);
    constrained += axis.sizes.step > 1 ? 1 : 0;
    for (std::int64_t size = 1; size <= 200; size += size < 100 ? 1 : 7) {
      const std::optional<std::int64_t> length = execute(model, size);
      bool agrees = length.has_value() == axis.sizes.contains(size);
      if (agrees && length && size >= axis.sizes.minimum && !axis.outputs.empty() && axis.outputs[0].formula) {
        agrees = (*axis.outputs[0].formula)(size) == *length;
      }
      if (!agrees) return fmt::format("at {}, against {}, for\n{}", size, axis.sizes.toString(), model.summary());
    }
    return "";
  });
  CHECK(constrained >= 15);
}

TEST_CASE("the receptive field is the widest span of the impulses that reach one output") {
  forAll(30, [&]() -> std::string {
    const Symbol input = Input({None, 1});
    Symbol x = input;
    for (int step = pick(1, 3); step > 0; --step) x = randomStep(x);
    if (pick(0, 1) == 0) x = convolve(UpSampling1D(pick(2, 3))(x), pick(1, 4), 1, Padding::Valid);
    const Model model(input, Add()({x, convolve(x, pick(1, 3), 1, Padding::Same)}));

    constexpr std::int64_t size = 400;
    std::vector<float> impulses(size * size);
    for (std::int64_t index = 0; index < size; ++index) impulses[index * size + index] = 1;
    const Tensor responses = model.predict(Tensor({size, size, 1}, impulses), {.batchSize = size});
    const std::int64_t length = responses.shape()[1].value();
    std::int64_t widest = 0;
    for (std::int64_t output = 0; output < length; ++output) {
      std::optional<std::int64_t> first;
      for (std::int64_t index = 0; index < size; ++index) {
        if (responses.values()[index * length + output] < 1e-4F) continue;
        first = first.value_or(index);
        widest = std::max(widest, index - *first + 1);
      }
    }
    const std::int64_t found = findSizes(model).axes.at(0).outputs.at(0).receptiveField.value_or(-1);
    return found == widest ? "" : fmt::format("{} against {} for\n{}", found, widest, model.summary());
  });
}

TEST_CASE("a U-Net needs multiples, and is told the nearest") {
  const ModelSizes sizes = findSizes(loadArchitecture(sourcePath("examples/unet.json")));
  REQUIRE(sizes.axes.size() == 2);
  CHECK(sizes.ties.empty());
  for (const FreeAxis& axis : sizes.axes) {
    CHECK(axis.sizes.minimum == 16);
    CHECK(axis.sizes.step == 16);
    CHECK(axis.sizes.remainders == std::vector<std::int64_t>{0});
  }
  CHECK(suggestSizes(sizes, {{1, 100, 32, 3}}) ==
        std::vector<std::string>{"height must be a multiple of 16: try 96 or 112"});
  CHECK(suggestSizes(sizes, {{1, 32, 7, 3}}) == std::vector<std::string>{"width must be a multiple of 16: try 16"});
}

TEST_CASE("ties between axes and between inputs") {
  const Symbol image = Input({None, None, 2}, {.name = "image"});
  const ModelSizes square = findSizes(Model(image, Concatenate()({image, Permute({2, 1, 3})(image)})));
  CHECK_MENTIONS(formatSizes(square), "Tied: height and width must be equal");

  const Symbol fine = Input({None, 2}, {.name = "fine"});
  const Symbol coarse = Input({None, 2}, {.name = "coarse"});
  const ModelSizes halved = findSizes(Model({fine, coarse}, Concatenate()({MaxPooling1D(2)(fine), coarse})));
  REQUIRE(halved.ties.size() == 1);
  CHECK_FALSE(halved.ties[0].areEqual);
  CHECK(halved.exampleInputs == Shapes{{1, 2, 2}, {1, 1, 2}});
  CHECK(findSizes(Model({fine, coarse}, Concatenate({.axis = 1})({fine, coarse}))).ties.empty());
}

TEST_CASE("sizes can be bounded, or none") {
  const Symbol x = Input({None, 1});
  const ModelSizes bounded = findSizes(Model(x, Reshape({3})(MaxPooling1D(4)(x))));
  CHECK(bounded.axes[0].sizes.toString() == "from 12 to 15");
  const ModelSizes none = findSizes(Model(x, Concatenate()({x, ZeroPadding1D(1)(x)})));
  CHECK_FALSE(none.axes[0].sizes.contains(8));
  CHECK_MENTIONS(formatSizes(none), "No sizes were found");
}

}  // namespace
}  // namespace lamina::test
