#include "support/support.hpp"

#include <ranges>

namespace lamina::test {
namespace {

Model residual() {
  const Symbol image = Input({6, 8, 3}, {.name = "image"});
  const Symbol conv = Conv2D(100, 3, {.name = "conv"})(image);
  return {image, Add({.name = "sum"})({conv, BatchNormalization({.name = "a\nb"})(conv)}), {.name = "net"}};
}

/// A shared encoder, which is called twice.
Model twins() {
  Sequential encoder(Input({4}, {.name = "features"}), {.name = "encoder"});
  encoder.add(Dense(3, {.name = "inner"}));
  const Symbol left = Input({4}, {.name = "left"});
  const Symbol right = Input({4}, {.name = "right"});
  return {{left, right}, Subtract({.name = "gap"})({encoder(left), encoder(right)}), {.name = "twins"}};
}

// The convolution does 4 * 6 * 100 * 27 multiply-adds, and the outputs have 144 + 3 * 2400 floats.
TEST_CASE("the summary is an aligned table") {
  CHECK(residual().summary() == R"(Model: net (Functional)

Layer  Class               Output shape       Params  FLOPs  Inbound
-----------------------------------------------------------------------
image  InputLayer          (None, 6, 8, 3)         0      0
conv   Conv2D              (None, 4, 6, 100)   2,800  130 k  image
a\nb   BatchNormalization  (None, 4, 6, 100)     400      0  conv
sum    Add                 (None, 4, 6, 100)       0      0  conv, a\nb

Total params: 3,200
Trainable params: 3,000
Non-trainable params: 200
Weights: 12.8 kB
Activations for one sample: 29.4 kB
FLOPs for one sample: 130 k
)");
}

TEST_CASE("a table fits any width, and has escape codes only when asked") {
  const ModelSummary summary = summarize(residual());
  for (int width = 30; width <= 80; ++width) {
    const std::string table = formatTable(summary, {.width = width});
    for (const auto line : std::views::split(table, '\n')) CHECK_MESSAGE(std::ssize(line) <= width, table);
    CHECK_MENTIONS(table, "2,800");
    CHECK(table.find('\x1b') == std::string::npos);
  }
  CHECK_MENTIONS(formatTable(summary, {.color = true}), "\x1b[32m(None, 6, 8, 3)");
}

TEST_CASE("costs count every call, and are unknown while a size is") {
  const ModelSummary shared = summarize(twins());
  CHECK(shared.flops == 2 * (2 * 4 * 3));
  CHECK(shared.totalParams == 15);
  CHECK(formatTable(shared).find("inner") == std::string::npos);
  CHECK_MENTIONS(formatTable(shared, {.expand = true}), "\n  inner");

  const Symbol steps = Input({5, 3});
  CHECK(summarize(Model(steps, LSTM(2)(steps))).flops == 5 * 2 * (3 + 2) * 4 * 2);
  const Symbol image = Input({6, 6, 4});
  CHECK(summarize(Model(image, DepthwiseConv2D(3)(image))).flops == 2 * 4 * 4 * 4 * 9);
  const Symbol free = Input({None, 3});
  const ModelSummary open = summarize(Model(free, Dense(2)(free)));
  CHECK_FALSE(open.flops);
  CHECK_FALSE(open.activationBytes);
  CHECK(open.weightBytes == 8 * 4);
}

TEST_CASE("a clash names the path, the shapes and the layers that made them") {
  const Symbol x = Input({None, 1}, {.name = "x"});
  const Symbol up = UpSampling1D(2, {.name = "up"})(MaxPooling1D(2)(x));
  const Model block(x, Concatenate({.name = "join"})({up, x}), {.name = "block"});
  CHECK_REFUSES(ShapeError, "layer 'block' (Functional): layer 'join' (Concatenate)", block(Input({5, 1})));
  CHECK_REFUSES(ShapeError, "(None, 4, 1) comes from layer 'up' (UpSampling1D)", block(Input({5, 1})));
  CHECK_REFUSES(ShapeError, "(1, 5, 1) comes from layer 'x' (InputLayer)", block.predict(ramp({1, 5, 1})));
}

TEST_CASE("a plot has shapes on its edges, and a box for a nested model") {
  const ModelSummary summary = summarize(twins());
  const std::string dot = formatDot(summary);
  CHECK_MENTIONS(dot, "label=\"encoder: Sequential\"");
  CHECK_MENTIONS(dot, "label=\"inner\\nDense\"");
  CHECK_MENTIONS(dot, "[label=\" (None, 3)\"]");
  CHECK(formatDot(summary, {.expand = false}).find("inner") == std::string::npos);
}

TEST_CASE("the output of a layer inside a model") {
  Model model = twins();
  Layer& inner = dynamic_cast<Model&>(model.layer("encoder")).layer("inner");
  inner.setWeight("kernel", Tensor::full({4, 3}, 2));
  inner.setWeight("bias", ramp({3}));
  const Tensors inputs{ramp({1, 4}), Tensor::zeros({1, 4})};
  for (const char* name : {"inner", "encoder/inner", "encoder"}) {
    CHECK_CLOSE(predictLayer(model, name, inputs).at(0), Tensor({1, 3}, {21, 22, 23}));
  }
  CHECK_REFUSES(ValueError, "Did you mean 'inner'?", predictLayer(model, "iner", inputs));
  CHECK_REFUSES(ValueError, "Did you mean 'encoder'?", model.layer("encodr"));
}

TEST_CASE("the best classes") {
  const auto best = topClasses(Tensor({2, 3}, {0.25F, 0.5F, 0.25F, 1, NAN, 2}), 2);
  const auto indices = [&](std::size_t sample) {
    return std::pair(best[sample].at(0).index, best[sample].at(1).index);
  };
  CHECK(indices(0) == std::pair<std::int64_t, std::int64_t>(1, 0));
  CHECK(indices(1) == std::pair<std::int64_t, std::int64_t>(1, 2));
  CHECK(best[0][0].score == 0.5F);
  CHECK(topClasses(ramp({1, 3}), 9)[0].size() == 3);
  CHECK_REFUSES(ShapeError, "(samples, classes)", topClasses(ramp({1, 2, 3}), 1));
}

}  // namespace
}  // namespace lamina::test
