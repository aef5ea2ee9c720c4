#include "support/support.hpp"

#include <algorithm>

namespace lamina::test {
namespace {

/// Masks the steps whose first feature is 0.
struct MaskZeros : LayerOf<MaskZeros> {
  std::string className() const override { return "MaskZeros"; }
  Tensors forward(const Tensors& inputs, Context&) const override { return inputs; }
  Masks computeMask(const Tensors& inputs, const Masks&) const override {
    return {ops::notEqual(ops::squeeze(ops::sliceAxis(inputs[0], -1, {.stop = 1}), -1), 0)};
  }
};

/// Splits the last axis in two, which needs its size.
struct Halves : LayerOf<Halves> {
  std::string className() const override { return "Halves"; }
  Tensors forward(const Tensors& inputs, Context&) const override {
    const std::int64_t half = inputs[0].shape().back().value() / 2;
    return {ops::sliceAxis(inputs[0], -1, {.stop = half}), ops::sliceAxis(inputs[0], -1, {.start = half})};
  }
  Shapes computeOutputShape(const Shapes& inputs) const override {
    return Shapes(2, inputs[0].with(-1, inputs[0].back() / 2));
  }
};

struct Wrapper : LayerOf<Wrapper> {
  explicit Wrapper(bool declaresInner) : declares(declaresInner) {}
  std::string className() const override { return "Wrapper"; }
  void build(const Shapes&, Builder& builder) const override {
    if (declares) builder.addLayer("inner", inner);
  }
  Tensors forward(const Tensors& inputs, Context& context) const override { return {-context.call(inner, inputs[0])}; }

  bool declares;
  Dense inner{1, {.kernelInitializer = "ones"}};
};

struct Peeker : LayerOf<Peeker> {
  std::string className() const override { return "Peeker"; }
  Tensors forward(const Tensors& inputs, Context&) const override { return {inputs[0] * inputs[0].values()[0]}; }
};

TEST_CASE("copies are one layer") {
  const Dense dense(2);
  Dense copy = dense;
  copy(Input({3}));
  copy.setWeight("bias", ramp({2}));
  copy.setTrainable(false);
  CHECK(dense == copy);
  CHECK(dense != Dense(2));
  CHECK(dense.name() == copy.name());
  CHECK_FALSE(dense.isTrainable());
  CHECK(dense.paramCount() == 8);
  CHECK(dense.trainableParamCount() == 0);
  CHECK_CLOSE(dense.weights().at("bias"), ramp({2}));
}

TEST_CASE("unnamed layers are numbered, and avoid the names that others were given") {
  CHECK(Peeker().name() == "peeker");
  CHECK(Peeker().name() == "peeker_1");
  CHECK(RepeatVector(1, {.name = "repeat_vector_5000"}).name() == "repeat_vector_5000");
  CHECK(RepeatVector(1).name() == "repeat_vector_5001");
  CHECK(Conv2DTranspose(1, 1).name().starts_with("conv2d_transpose"));
  CHECK(PReLU().name().starts_with("p_re_lu"));
}

TEST_CASE("each call has its own shapes and links") {
  const Symbol a = Input({4, 3}, {.name = "a"});
  const Symbol b = Input({None, 3}, {.name = "b"});
  const Conv1D shared(2, 2, {.name = "shared"});
  const Symbol first = shared(a);
  {
    const Symbol joined = Concatenate({.axis = 1, .name = "joined"})({first, shared(b)});
    CHECK(shared.output(0) == first);
    CHECK(shared.inboundLayers().size() == 2);
    REQUIRE(shared.outboundLayers().size() == 1);
    CHECK(*shared.outboundLayers()[0] == joined.layer());
  }
  CHECK(shared.outboundLayers().empty());
  CHECK(shared.inboundLayers().at(0)->name() == "a");
  CHECK(shared.outputShape(0) == Shape{None, 3, 2});
  CHECK(shared.outputShape(1) == Shape{None, None, 2});
  CHECK(shared.computeOutputShapeFromInboundLayers(1) == Shape{None, None, 2});
  CHECK_REFUSES(ValueError, "is gone", shared.output(1));
  CHECK_REFUSES(ValueError, "called 2 times", shared.outputShape(2));
}

TEST_CASE("asking for a shape builds nothing, and building allocates nothing") {
  const Dense dense(1 << 30);
  CHECK(dense.computeOutputShape(Shape{None, 5}) == Shape{None, 1 << 30});
  CHECK_FALSE(dense.isBuilt());
  dense.build({Shape{None, 1 << 20}});
  CHECK(dense.paramCount() == (1LL << 50U) + (1 << 30));
  CHECK_REFUSES(ValueError, "memory limit", dense.weights());
}

TEST_CASE("neither asking for a shape nor a call that fails builds the layers inside") {
  const LSTM memory(2);
  const Wrapper wrapper(true);
  CHECK(memory.computeOutputShape(Shape{None, 3, 4}) == Shape{None, 2});
  CHECK(wrapper.computeOutputShape(Shape{None, 4}) == Shape{None, 1});
  CHECK_THROWS_AS(memory(Input({3, 6}), {.initialState = {Input({9})}}), ShapeError);
  CHECK(memory(Input({3, 5})).shape() == Shape{None, 2});
  CHECK(wrapper(Input({5})).shape() == Shape{None, 1});
  CHECK(StringLookup({.vocabulary = {"a"}}).computeOutputShape(Shape{None, 3}) == Shape{None, 3});
}

TEST_CASE("lists of layers take temporaries") {
  CHECK_CLOSE(Pipeline({Rescaling(2), Flatten()}).forward(ramp({1, 1, 2})), Tensor({1, 2}, {2, 4}));
  CHECK(RNN(StackedRNNCells({LSTMCell(2), GRUCell(3)}))(Input({4, 1})).shape() == Shape{None, 3});
  CHECK_REFUSES(ValueError, "expected a recurrent cell", StackedRNNCells({Dense(1)}));
  CHECK_REFUSES(ValueError, "dropout must be from 0 to 1", LSTM(2, {.dropout = 2}));
}

TEST_CASE("a layer refuses inputs that its weights were not built for") {
  const auto refusesSecond = [](const Layer& layer, const Shape& built, const Shape& other) {
    layer(Input(built));
    CHECK_REFUSES(ShapeError, layer.name(), layer(Input(other)));
  };
  refusesSecond(Dense(2), {3}, {4});
  refusesSecond(Conv1D(4, 1), {5, 2}, {5, 4});  // as two groups, it would fit
  refusesSecond(DepthwiseConv1D(1), {5, 2}, {5, 4});
  refusesSecond(Conv1DTranspose(2, 1), {5, 2}, {5, 1});
  refusesSecond(LocallyConnected1D(2, 2), {2, 3}, {5, 3});
  refusesSecond(BatchNormalization(), {1}, {4});  // these would broadcast
  refusesSecond(PReLU(), {4}, {1});
}

TEST_CASE("errors name the layer, and a failed call leaves no link") {
  const Symbol x = Input({4, 3});
  CHECK_REFUSES(ShapeError, "layer 'c' (Conv2D): expected an input of rank 4, but got the shape (None, 4, 3)",
                Conv2D(1, 1, {.name = "c"})(x));
  CHECK_REFUSES(ShapeError, "window of 5 does not fit in the 4", MaxPooling1D(5)(x));
  CHECK_REFUSES(ShapeError, "leaves nothing", Cropping1D(2)(x));
  CHECK_REFUSES(ShapeError, "batch axis", ReflectionPadding({1, 0, 0}, {})(x));
  CHECK_REFUSES(ShapeError, "cannot reshape", Reshape({5, -1})(x));
  CHECK_REFUSES(ShapeError, "expected 2 inputs", Subtract()({x, x, x}));
  CHECK_REFUSES(ShapeError, "must be known", Dense(1)(Input({None})));
  CHECK_REFUSES(ShapeError, "batch sizes", Add()({Input({2}, {.batchSize = 1}), Input({2}, {.batchSize = 3})}));
  CHECK_REFUSES(ValueError, "no initial state", Dense(1)(x, {.initialState = {x}}));
  CHECK_REFUSES(ValueError, "no values to read", Peeker()(x));
  CHECK(x.layer().outboundLayers().empty());
}

TEST_CASE("a first call that fails leaves the layer unbuilt") {
  const Conv1D conv(1, 5);
  CHECK_THROWS_AS(conv(Input({4, 3})), ShapeError);
  conv(Input({5, 2}));
  CHECK(conv.paramCount() == 11);
}

TEST_CASE("a subclass that copying would slice is refused") {
  struct Sliced : MaskZeros {};
  CHECK_REFUSES(ValueError, "LayerOf<B, A>", Sliced()(Input({1, 1})));
}

TEST_CASE("bad options are refused as a layer is made") {
  CHECK_REFUSES(ValueError, "units", Dense(0));
  CHECK_REFUSES(ValueError, "softmax", Dense(1, {.activation = "sotfmax"}));
  CHECK_REFUSES(ValueError, "he_normal", Dense(1, {.kernelInitializer = "he"}));
  CHECK_REFUSES(ValueError, "kernel_size", Conv2D(1, {1, 2, 3}));
  CHECK_REFUSES(ValueError, "causal", Conv2D(1, 1, {.padding = Padding::Causal}));
  CHECK_REFUSES(ValueError, "groups", Conv1D(3, 1, {.groups = 2}));
  CHECK_REFUSES(ValueError, "negative", ZeroPadding2D({1, -1}));
  CHECK_REFUSES(ValueError, "3 numbers", ZeroPadding2D({1, 2, 3}));
  CHECK_REFUSES(ValueError, "negative", CircularPadding({-1}, {}));
  CHECK_REFUSES(ValueError, "ordering", Permute({0, 1}));
  CHECK_REFUSES(ValueError, "rate", Dropout(1.5F));
}

TEST_CASE("setWeight checks its name and shape, and copies a wrapped buffer") {
  Dense dense(2, {.useBias = false});
  CHECK_REFUSES(ValueError, "until it is called", dense.setWeight("kernel", ramp({1, 2})));
  dense.build({Shape{None, 1}});
  CHECK_REFUSES(ValueError, "['kernel']", dense.setWeight("bias", ramp({2})));
  CHECK_REFUSES(ShapeError, "(1, 2), but got (2,)", dense.setWeight("kernel", ramp({2})));
  std::vector<float> buffer{1, 2};
  dense.setWeight("kernel", Tensor::wrap({1, 2}, buffer));
  buffer[0] = 9;
  CHECK_CLOSE(dense.weights().at("kernel"), ramp({1, 2}));
}

TEST_CASE("a layer may have several outputs, and its own rule for shapes") {
  const Symbol x = Input({None});
  const Halves halves;
  CHECK_REFUSES(ValueError, "use invoke", halves(x));
  const Model model(x, halves.invoke({x}));
  CHECK(model.outputShapes() == Shapes{{None, None}, {None, None}});
  CHECK_CLOSE(model.predict(Tensors{ramp({1, 4})}), Tensors{Tensor({1, 2}, {1, 2}), Tensor({1, 2}, {3, 4})});
}

TEST_CASE("a layer may hold others, if it declares them") {
  const Wrapper wrapper(true);
  const Symbol x = Input({2});
  CHECK_CLOSE(Model(x, wrapper(x)).predict(ramp({1, 2})), Tensor({1, 1}, {-3}));
  CHECK(wrapper.weights().at("inner/kernel").shape() == Shape{2, 1});
  CHECK_REFUSES(ValueError, "addLayer", Wrapper(false)(x));
}

TEST_CASE("masks follow their tensors through layers and nested models") {
  const Tensor steps({1, 3, 1}, {2, 0, 4});
  Sequential inner({3, 1});
  inner.add(MaskZeros()).add(Rescaling(1, {.offset = 1}));
  const Symbol x = Input({3, 1});
  const Symbol masked = inner(x);
  const auto average = [&](const Symbol& y, const CallOptions& options = {}) {
    return Model(x, GlobalAveragePooling1D()(y, options)).predict(steps).values()[0];
  };
  CHECK(average(masked) == 4);
  CHECK(average(Add()({masked, masked})) == 8);
  CHECK(average(Add()({masked, x})) == 5);  // an input without a mask drops it
  CHECK(average(Concatenate()({masked, masked})) == 4);
  CHECK(average(UpSampling1D(1)(masked)) == 3);
  CHECK(average(masked, {.mask = Flatten()(Rescaling(1, {.offset = -4})(x))}) == 2);
  CHECK_CLOSE(Softmax().forward(Tensor({1, 3}, {1, 9, 1}), {.mask = Tensor::of<bool>({1, 3}, {true, false, true})}),
              Tensor({1, 3}, {0.5F, 0, 0.5F}));
}

TEST_CASE("Dropout drops only in training, anew in each run") {
  const Tensor ones = Tensor::full({100, 100}, 1);
  CHECK_CLOSE(Dropout(0.75F).forward(ones), ones);
  const Symbol x = Input({100});
  const Model model(x, Dropout(0.75F, {.seed = 1})(x, {.training = true}));
  const Tensor dropped = model.predict(ones);
  const auto kept = std::ranges::count(dropped.values(), 4.0F);
  CHECK(kept + std::ranges::count(dropped.values(), 0.0F) == 10000);
  CHECK(std::abs(kept - 2500) < 200);
  CHECK(model.predict(ones).toVector() != dropped.toVector());

  const Tensor rows = Dropout(0.5F, {.noiseShape = Shape{None, 1}, .seed = 2}).forward(ones, {.training = true});
  CHECK_CLOSE(ops::min(rows, {1}), ops::max(rows, {1}));
  CHECK(ops::min(rows).values()[0] == 0);
}

TEST_CASE("BatchNormalization in training uses the batch, and moves its averages") {
  BatchNormalization layer({.momentum = 0.5F, .epsilon = 0});
  const Tensor x({2, 1}, {1, 7});
  CHECK_CLOSE(layer.forward(x, {.training = true}), Tensor({2, 1}, {-1, 1}));
  CHECK_CLOSE(layer.weights().at("moving_mean"), Tensor({1}, {2}));
  CHECK_CLOSE(layer.weights().at("moving_variance"), Tensor({1}, {5}));

  const Symbol input = Input({1});
  const Model model(input, layer(input, {.training = true}));
  CHECK_CLOSE(model.predict(x), Tensor({2, 1}, {-1, 1}));
  layer.setTrainable(false);
  CHECK_CLOSE(model.predict(x), (x - 2) / ops::sqrt(Tensor::full({}, 5)));
}

TEST_CASE("a layer describes itself") {
  CHECK(ZeroPadding2D({1, 2}, {.name = "pad"}).toString() ==
        "ZeroPadding2D(name='pad', padding=[[1, 1], [2, 2]], data_format='channels_last')");
  CHECK(Dense(1, {.activation = LeakyReLU()}).hasActivation());
  CHECK(ReLU().hasActivation());
  CHECK_FALSE(Dense(1).hasActivation());
}

}  // namespace
}  // namespace lamina::test
