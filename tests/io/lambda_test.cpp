// Arithmetic on Symbols and Lambda layers, and the op nodes that they are saved as. With LAMINA_KEEP_LAMBDAS set to a
// folder, the files stay there for tests/keras/opens.py.
#include "support/support.hpp"

#include <cstdlib>

namespace lamina::test::lambdas {
namespace {

using namespace ops;

struct LambdaCase {
  std::string name;
  Shapes inputs;  // without the batch
  std::function<Tensors(const Tensors&)> function;
};

std::int64_t sizeOf(const Tensor& x, int axis) { return x.shape()[axis].value(); }
Tensor idsFrom(const Tensor& x, int count) { return mod(cast(abs(x) * 50, DType::Int32), count); }

std::vector<LambdaCase> arithmeticCases() {
  return {
      {"elements",
       {{None, 4}},
       [](const Tensors& in) {
         const Tensor& x = in[0];
         return Tensors{exp(x) + log(abs(x) + 1) - sqrt(x * x) * tanh(x) / (2 + sin(x)),
                        cos(x) + erf(x) + log1p(x + 1) + expm1(x),
                        floor(x * 3) + ceil(x * 3) + round(x * 3) + sign(x),
                        power(2.0F, x) + arctan2(x, 0.3F) + rsqrt(x + 2),
                        mod(x, 0.3F) + floorDivide(x, 0.3F),
                        clip(x, -0.5F, INFINITY) + maximum(x, 0.1F) + minimum(0.2F, x)};
       }},
      {"activations",
       {{None, 4}},
       [](const Tensors& in) {
         const Tensor x = in[0] * 7;
         return Tensors{relu(x) + relu6(x) + leakyRelu(x, 0.3F) + elu(x, 0.5F) + celu(x) + selu(x),
                        gelu(x, true) + gelu(x, false) + silu(x) + mish(x),
                        sigmoid(x) + logSigmoid(x) + softplus(x) + softsign(x) + hardSigmoid(x, 0.2F) + hardSilu(x),
                        softmax(x, 1) + logSoftmax(x),
                        glu(x),
                        sparsemax(x),
                        threshold(x, 1, 2) + hardShrink(x) + softShrink(x)};
       }},
      {"logic",
       {{None, 4}, {None, 4}},
       [](const Tensors& in) {
         const Tensor above = greater(in[0], in[1]);
         const Tensor whole = cast(in[0] * 9, DType::Int32);
         return Tensors{logicalAnd(above, logicalNot(less(in[0], 0))),
                        logicalOr(above, equal(whole, 1)),
                        where(above, 1, 0),
                        where(above, whole, 0.5F),
                        any(above, {1}),
                        all(above, {2}, true),
                        floorDivide(whole, 2) + mod(whole, 3) * above,
                        less(above, greater(in[0], 0))};
       }},
      {"reductions",
       {{None, 3, 4}},
       [](const Tensors& in) {
         const Tensor& x = in[0];
         return Tensors{sum(x, {1, 3}), mean(x, {1}, true), max(x, {1, 2}) + min(x, {1, 2}),
                        prod(x, {2}),   variance(x, {1}),   logSumExp(x, {-1}),
                        cumsum(x, 1),   cumprod(x, 2),      sort(x, 1),
                        argsort(x, 1),  argmax(x, 1),       argmin(x, 2, true)};
       }},
      {"products",
       {{None, 4}, {None, 4}},
       [](const Tensors& in) {
         return Tensors{matmul(in[0], noise({4, 3})), einsum("bqd,bkd->bqk", in), matmul(in[1], noise({4})),
                        einsum("bqd,bkd->bd", in)};
       }},
      {"reading", {{3}}, [](const Tensors& in) { return Tensors{in[0] * sum(noise({4})).values()[0]}; }},
      {"untouched", {{3}}, [](const Tensors& in) { return Tensors{in[0], in[0], stopGradient(in[0])}; }},
      {"derivative",
       {{None, 2}},
       [](const Tensors& in) {
         return Tensors{
             grad([](const Tensor& x) { return sum(sin(matmul(x, noise({2, 3})))) + mean(square(x)); })(in[0])};
       }},
  };
}

std::vector<LambdaCase> layoutCases() {
  return {
      {"reshapes",
       {{None, None, 4}},
       [](const Tensors& in) {
         const Tensor& x = in[0];
         const Shape& s = x.shape();
         return Tensors{reshape(x, {s[0], -1, 4}),    reshape(x, {s[0], s[1], s[2], 2, 2}),
                        reshape(x, {s[0], s[1], -1}), reshape(reshape(x, {-1, 4}) * 2, s),
                        squeeze(expandDims(x, 1), 1), transpose(x, {0, 3, 1, 2})};
       }},
      {"flattening", {{3, 4}}, [](const Tensors& in) { return Tensors{reshape(in[0], {in[0].shape()[0], -1})}; }},
      {"pairs",
       {{None, 3}},
       [](const Tensors& in) { return Tensors{reshape(in[0], {in[0].shape()[0], -1, 2, 3}), split(in[0], 2, 1)[1]}; }},
      {"slices",
       {{None, 5}},
       [](const Tensors& in) {
         const Tensor& x = in[0];
         return Tensors{slice(x, {{}, {1, -1}, {.step = 2}}),
                        sliceAxis(x, 1, {.stop = 30}),
                        sliceAxis(x, 1, {.start = -3}),
                        flip(x, 1),
                        sliceAxis(x, 1, {.stop = sizeOf(x, 1) / 3}),
                        sliceAxis(x, 1, {sizeOf(x, 1) - 1, sizeOf(x, 1)}),
                        sliceFrom(x, 1, 2, 2)};
       }},
      {"joins",
       {{None, 2}, {None, 2}},
       [](const Tensors& in) {
         return Tensors{concatenate(in, 1), ops::stack({in[0], -in[0]}, 2), repeat(in[0], 2, 1), tile(in[1], {3, 2}),
                        concatenate({broadcastTo(noise({1, 1, 2}), {in[0].shape()[0], 1, 2}), in[0]}, 1)};
       }},
      {"padding",
       {{None, 3}},
       [](const Tensors& in) {
         Tensors padded{pad(in[0], {2, 0}, {1, 1}, {.value = 2}),
                        pad(in[0], {}, {static_cast<int>(sizeOf(in[0], 1)), 0})};
         for (const PadMode mode : {PadMode::Circular, PadMode::Reflection, PadMode::Replication})
           padded.push_back(pad(in[0], {5, 1}, {2, 4}, {.mode = mode}));
         return padded;
       }},
      {"sizes",
       {{None, 4}},
       [](const Tensors& in) {
         const Tensor& x = in[0];
         const Tensor positions = expandDims(arange(x.shape()[1]), -1);
         return Tensors{x / sizeOf(x, 1) * sqrt(Operand(sizeOf(x, 1)).tensor()), x + sin(positions * noise({4})),
                        x + Tensor::full(x.shape(), 3), x + sliceAxis(noise({50, 4}), 0, {.stop = sizeOf(x, 1)})};
       }},
      {"indices",
       {{None, 4}},
       [](const Tensors& in) {
         const Tensor& x = in[0];
         const auto [values, places] = topK(x, 2);
         return Tensors{take(noise({7, 2}), idsFrom(x, 7)),
                        take(x, Tensor::of<std::int32_t>({2}, {3, -2}), 2),
                        oneHot(idsFrom(x, 3), 3),
                        takeAlongAxis(x, idsFrom(x, 4)),
                        values,
                        places,
                        bincount(idsFrom(x, 5), 5),
                        updateSlice(x, 1, sliceAxis(x, 2, {2, 4}), 2),
                        scatterAdd(x, Tensor::of<std::int32_t>({4}, {0, -1, 0, 1}), 3, 2)};
       }},
      {"segments",
       {{3}},
       [](const Tensors& in) {
         const Tensor ids = idsFrom(sum(in[0], {1}), 4) - 1;
         const Tensor rows = expandDims(arange(in[0].shape()[0]), -1);
         return Tensors{take(segmentSum(in[0], ids, 3), ids), take(segmentMax(in[0], abs(ids), 3), abs(ids)),
                        scatter(flip(rows, 0), in[0], in[0].shape()), scatterUpdate(in[0], flip(rows, 0), in[0] * 2)};
       }},
  };
}

std::vector<LambdaCase> networkCases() {
  return {
      {"convolutions",
       {{None, None, 2}},
       [](const Tensors& in) {
         const Tensor& x = in[0];
         return Tensors{conv(x, noise({3, 3, 2, 3}), {.strides = 2, .padding = Padding::Same}),
                        conv(x, noise({2, 2, 1, 4}), {.padding = Padding::Causal, .dilationRate = 2}),
                        conv(x, noise({2, 2, 2, 1}), {.strides = 2, .padding = Padding::Full, .dilationRate = 2}),
                        depthwiseConv(x, noise({2, 2, 2, 2})),
                        convTranspose(x, noise({3, 3, 1, 2}), {.strides = 2, .padding = Padding::Same}),
                        convTranspose(x, noise({1, 2, 1, 2}), {.strides = 3}),
                        maxPool(x, 2),
                        averagePool(x, 3, {.strides = 2, .padding = Padding::Same}),
                        extractPatches(x, 2),
                        extractPatches(x, {2, 1}, {.strides = 1})};
       }},
      {"groups",
       {{None, 4}, {6, 5, 2}},
       [](const Tensors& in) {
         return Tensors{conv(in[0], noise({2, 2, 6})), depthwiseConv(in[0], noise({2, 4, 1})),
                        depthwiseConv(in[1], noise({2, 3, 2, 2}), {.strides = {2, 1}, .padding = Padding::Same})};
       }},
      {"filter_gradient",
       {{5, 5, 2}},
       [](const Tensors& in) {
         const Tensor filter = conv2dBackpropFilter(in[0], {2, 2, 2, 2}, slice(in[0], {{}, {1}, {1}}));
         return Tensors{conv(in[0], filter), conv2dBackpropInput(in[0].shape().with(1, 6).with(2, 6), filter, in[0])};
       }},
      {"resizing",
       {{None, None, 2}, {None, None, 1}},
       [](const Tensors& in) {
         const Shape other = in[1].shape().slice(1, 3);
         return Tensors{
             resize(in[0], {21, 23}), resize(in[0], {19, 22}, {.interpolation = Interpolation::Lanczos3}),
             resize(in[0], other),
             resize(in[0], {in[0].shape()[1] * 2, in[0].shape()[2] * 3}, {.interpolation = Interpolation::Nearest})};
       }},
      {"fixed_resizing",
       {{5, 2}, {4, 6, 1}},
       [](const Tensors& in) {
         return Tensors{resize(in[0], {8}), resize(in[1], {7, 3}, {.halfPixelCenters = false}),
                        resize(in[1], {4, 9}, {.interpolation = Interpolation::Gaussian}), adaptiveMaxPool(in[1], 3),
                        adaptiveAveragePool(in[0], 2)};
       }},
      {"attention",
       {{None, 4, 3}, {None, 2, 3}},
       [](const Tensors& in) {
         const Tensor kept = greater(transpose(slice(in[1], {{}, {}, {0, 1}, {0, 1}}), {0, 2, 3, 1}), -0.5F);
         return Tensors{dotProductAttention(in[0], in[1], -in[1], {.mask = kept}),
                        dotProductAttention(in[0], in[0], in[0], {.isCausal = true}),
                        dotProductAttention(in[0], in[1], in[1], {.bias = noise({4, 1, 1}) * kept, .isCausal = true}),
                        layerNormalization(in[0], {noise({3}), noise({3}, 2)}),
                        rmsNormalization(in[0], {.axes = {1, 3}})};
       }},
      {"spectra",
       {{None}},
       [](const Tensors& in) {
         const ComplexTensor spectrum = rfft(extractSequences(pad(in[0], {}, {5}), 6, 2), 70);
         return Tensors{spectrum.real, spectrum.imaginary, irfft(spectrum)};
       }},
      {"loop",
       {{5, 2}},
       [](const Tensors& in) {
         const auto step = [](const ScanValues& now) {
           const Tensor next = tanh(now.carries[0] * 0.5F + now.items[0]);
           return ScanValues{{next}, {next}};
         };
         return Tensors{
             moveAxis(scan(step, {{Tensor::zeros({in[0].shape()[0], 2})}, {moveAxis(in[0], 1, 0)}}).items[0], 0, 1)};
       }},
  };
}

Sequential chainOf(const Shape& input, std::initializer_list<AnyLayer> layers) {
  Sequential model(input);
  for (const AnyLayer& layer : layers) model.add(*layer.handle);
  return model;
}

Model modelOf(const LambdaCase& each) {
  Symbols inputs;
  for (const Shape& shape : each.inputs) inputs.push_back(Input(shape));
  return {inputs, Lambda(each.function).invoke(inputs)};
}

/// The second input's sizes differ from the first's wherever the function allows that.
Tensors inputsFor(const LambdaCase& each, int batch, int size) {
  Tensors inputs;
  for (const Shape& declared : each.inputs) {
    Shape shape{batch};
    const int extra = each.name == "logic" ? 0 : 2 * static_cast<int>(inputs.size());
    for (const Dim own : declared) shape.append(own.valueOr(size + 2 * shape.rank() + extra));
    inputs.push_back(noise(shape, size + std::ssize(inputs)));
  }
  return inputs;
}

TEST_CASE("a Lambda over any op is saved as nodes of Keras' own, which give its numbers at any size") {
  const Scratch scratch;
  const char* kept = std::getenv("LAMINA_KEEP_LAMBDAS");  // NOLINT(concurrency-mt-unsafe)
  for (const auto family : {arithmeticCases, layoutCases, networkCases}) {
    for (const LambdaCase& each : family()) {
      INFO(each.name);
      CHECK_NOTHROW([&] {
        const Model model = modelOf(each);
        const std::filesystem::path path = (kept != nullptr ? kept : scratch / "") / (each.name + ".keras");
        saveModel(model, path);
        const Model reopened = loadModel(path);
        for (const char* foreign : {"ops.tensorflow", "ops.lamina"})
          CHECK_EQ(modelToJson(model).find(foreign), std::string::npos);
        CHECK_EQ(reopened.outputShapes(), model.outputShapes());
        for (const auto& [batch, size] : {std::pair(1, 2), {3, each.name == "pairs" ? 38 : 37}}) {
          const Tensors inputs = inputsFor(each, batch, size);
          CHECK_CLOSE(reopened.predict(inputs), each.function(inputs));
        }
      }());
    }
  }
}

/// One of many ops, by number, on a tensor of rank 2 to 5. It keeps the batch axis, and gives no empty tensor.
Tensor applyNumbered(int number, int choice, const Tensor& x) {
  const int axis = 1 + choice % (x.rank() - 1);
  const Shape& shape = x.shape();
  switch (number) {
    case 0: return x.rank() < 5 ? expandDims(x, axis) * Tensor::full({}, 2) : sum(x, {axis});
    case 1: return x.rank() > 2 ? reshape(x, shape.slice(0, -2) + Shape{-1}) : tanh(x);
    case 2: return moveAxis(x, axis, -1);
    case 3: return concatenate({x, mean(x, {axis}, true)}, axis);
    case 4: return sliceAxis(x, axis, {.step = choice % 2 == 0 ? 2 : -3});
    case 5: return repeat(x, 2, axis);
    case 6: return pad(x, {choice % 3}, {1}, {.mode = static_cast<PadMode>(choice % 4)});
    case 7: return softmax(x, axis) * sizeOf(x, axis);
    case 8: return cumsum(x, axis) / 4;
    case 9: return take(x, floorDivide(arange(shape[axis] * 2 - 1), 2), axis) + 1;
    case 10: return sort(x, axis) - max(x, {axis}, true);
    case 11: return x + broadcastTo(sin(arange(shape.back())), shape);
    case 12: return x.rank() < 5 ? ops::stack({x, -x}, axis) : x;
    default: return tile(x, {choice % 2 + 1});
  }
}

TEST_CASE("a random chain of ops is saved exactly, or is refused") {
  const Scratch scratch;
  const char* kept = std::getenv("LAMINA_KEEP_LAMBDAS");  // NOLINT(concurrency-mt-unsafe)
  const int cases = kept != nullptr ? 300 : 20;
  int saved = 0;
  forAll(cases, [&]() -> std::string {
    std::vector<std::pair<int, int>> steps(pick(1, 4));
    for (auto& step : steps) step = {pick(0, 13), pick(0, 23)};
    const auto chain = [steps](Tensors in) {
      for (const auto& [number, choice] : steps) in[0] = applyNumbered(number, choice, in[0]);
      return in;
    };
    const LambdaCase each{"chain", {Shape{pick(0, 1) == 0 ? None : 3, None, pick(1, 4)}.slice(pick(0, 1))}, chain};
    const Model model = modelOf(each);
    const std::filesystem::path path =
        (kept != nullptr ? kept : scratch / "") / ("chain" + std::to_string(saved) + ".keras");
    const std::string refusal = messageOf<ValueError>([&] { saveModel(model, path); });
    if (refusal != "nothing was thrown") return refusal.find("a size that is None") != std::string::npos ? "" : refusal;
    ++saved;
    const Tensors inputs = inputsFor(each, pick(1, 3), pick(0, 40));
    return difference(loadModel(path).predict(inputs), chain(inputs), 1e-4);
  });
  CHECK_GE(saved * 10, cases * 8);
}

TEST_CASE("arithmetic on Symbols broadcasts, promotes and is saved") {
  const Scratch scratch;
  const Symbol x = Input({2});
  const Symbol flags = Input({2}, {.dtype = DType::Bool});
  const Model model({x, flags}, {1 / (2 - x) + x * Tensor({2}, {10, 100}), flags + flags, -flags / 2});
  const Tensors inputs{Tensor({1, 2}, {1, 4}), Tensor::of<bool>({1, 2}, {true, false})};
  const Tensors expected{Tensor({1, 2}, {11, 399.5F}), Tensor::of<std::int32_t>({1, 2}, {2, 0}),
                         Tensor({1, 2}, {-0.5F, 0})};
  CHECK_CLOSE(model.predict(inputs), expected);
  for (const char* name : {"sums.keras", "sums.h5"}) {
    saveModel(model, scratch / name);
    CHECK_CLOSE(loadModel(scratch / name).predict(inputs), expected);
  }
  CHECK_REFUSES(ShapeError, "(None, 3)", x + Input({3}));
}

TEST_CASE("a Lambda takes any form of function, and shows the sizes that None would hide") {
  const Symbol x = Input({3, 4});
  CHECK_EQ(Lambda(relu)(x).shape(), Shape{None, 3, 4});
  CHECK_EQ(Lambda(matmul)({x, Input({4, 2})}).shape(), Shape{None, 3, 2});
  CHECK_EQ(Lambda([](const Tensor& y) { return reshape(y, {y.shape()[0], -1}); })(x).shape(), Shape{None, 12});
  CHECK_EQ(Lambda([](const Tensor& y) { return y / sizeOf(y, 0); })(x).shape(), Shape{None, 3, 4});
  CHECK_REFUSES(ValueError, "takes 1 tensor, but got 2", Lambda(relu).invoke({x, x}));
  CHECK_REFUSES(ShapeError, "cannot multiply", Lambda(matmul).invoke({x, x}));
}

TEST_CASE("a Lambda trains, is shared and wrapped, and its model's weights load back") {
  const Scratch scratch;
  const auto build = [] {
    const Lambda twice([](const Tensor& x) { return 2 * x; }, {.name = "twice"});
    return chainOf({3, 2}, {Dense(2), twice, TimeDistributed(Lambda(square)), Dense(2), twice, Flatten(), Dense(1)});
  };
  Sequential model = build();
  const Tensor x = noise({8, 3, 2});
  const Tensor before = model.layers()[0]->weights().at("kernel");
  model.compile({.optimizer = "adam", .loss = "mse"});
  model.fit(x, noise({8, 1}), {.verbose = false});
  CHECK_NE(difference(model.layers()[0]->weights().at("kernel"), before), "");
  for (const char* name : {"model.keras", "model.h5", "model.weights.h5"}) {
    saveModel(model, scratch / name);
    Sequential other = build();
    loadWeights(other, scratch / name);
    CHECK_CLOSE(other.predict(x), model.predict(x));
  }
  CHECK_CLOSE(loadModel(scratch / "model.keras").predict(x), model.predict(x));
}

TEST_CASE("a Lambda that draws numbers goes on drawing after it is saved") {
  const Scratch scratch;
  saveModel(chainOf({500}, {Lambda([](const Tensor& x) { return x + randomNormal(x.shape(), 0, 2); })}),
            scratch / "noise.keras");
  const Model model = loadModel(scratch / "noise.keras");
  const Tensor x = Tensor::full({20, 500}, 5);
  const Tensor y = model.predict(x);
  CHECK_CLOSE(ops::stack({mean(y), variance(y)}), Tensor({2}, {5, 4}), 0.05);
  CHECK_NE(difference(model.predict(x), y), "");
}

TEST_CASE("a Lambda that no op nodes can stand for is refused, and its model's weights are still saved") {
  const Scratch scratch;
  const auto withLambda = [](const std::function<Tensor(const Tensor&)>& function) {
    return chainOf({None, 2}, {Dense(2), Lambda(function, {.name = "odd"})});
  };
  const Sequential scaled = withLambda([](const Tensor& x) { return x / std::sqrt(sizeOf(x, 1)); });
  CHECK_REFUSES(ValueError, "'odd' (Lambda) cannot be saved as op nodes: it is not clear",
                saveModel(scaled, scratch / "odd.keras"));
  saveWeights(scaled, scratch / "odd.weights.h5");
  CHECK_EQ(scratch.fileNames(), std::vector<std::string>{"odd.weights.h5"});
  CHECK_REFUSES(ValueError, "vary with a size", modelToJson(withLambda([](const Tensor& x) { return cumprod(x, 1); })));
  CHECK_REFUSES(ValueError, "vary with a size",
                modelToJson(withLambda([](const Tensor& x) { return sizeOf(x, 1) > 100 ? exp(x) : x; })));
  CHECK_REFUSES(ValueError, "not clear",
                modelToJson(withLambda([](const Tensor& x) { return sizeOf(x, 1) > 100 ? exp(x) : sin(x); })));
  CHECK_REFUSES(ValueError, "only as a step", modelToJson(chainOf({2}, {Dense(2, {.activation = Lambda(square)})})));
}

}  // namespace
}  // namespace lamina::test::lambdas
