// Layers and models of the user's, and handles that are misused.
#include "layers/state.hpp"
#include "support/support.hpp"

#include <set>

namespace lamina::test {
namespace {

/// Its `forward` needs real sizes.
class Projection final : public LayerOf<Projection> {
 public:
  std::string className() const override { return "Projection"; }
  void build(const Shapes& /*inputs*/, Builder& builder) const override { builder.addLayer("dense", Dense(2)); }
  Shapes computeOutputShape(const Shapes& inputs) const override { return {{inputs[0][0], 2}}; }
  Tensors forward(const Tensors& inputs, Context& context) const override {
    return {context.call(context.layer("dense"), ops::reshape(inputs[0], {inputs[0].shape()[0].value(), -1}))};
  }
};

TEST_CASE("a layer that states its output shape has its inner layers built, but never for a size that is made up") {
  CHECK(Projection()(Input({3, 4})).layer().paramCount() == 26);
  const Symbol free = Input({None});
  const Model waiting(free, Projection()(free));
  CHECK(waiting.paramCount() == 0);
  waiting.predict(ramp({1, 5}));
  CHECK(waiting.paramCount() == 12);
}

class Shifted final : public LayerOf<Shifted, Model> {
 public:
  Shifted(const Symbol& input, const Symbol& output) : LayerOf(input, output) {}
  Tensors forward(const Tensors& inputs, Context& context) const override {
    return Model::forward({inputs[0] + 10}, context);
  }
};

class Scaled final : public Model {
 public:
  Scaled(const Model& base, float factor) : Model(base), factor_(factor) {}
  Tensors forward(const Tensors& inputs, Context& context) const override {
    return {Model::forward(inputs, context)[0] * factor_};
  }

 private:
  float factor_;
};

class Convenient final : public Model {
 public:
  explicit Convenient(const Symbol& input) : Model(input, ReLU()(input)) {}
};

TEST_CASE("a model's own forward counts on every route") {
  const Symbol x = Input({1});
  Shifted model(x, Dense(1, {.useBias = false, .kernelInitializer = "ones", .name = "dense"})(x));
  const Tensor one = ramp({1, 1});
  CHECK_CLOSE(Model(model).predict(one), one);  // its base shares its cache of plans
  CHECK_CLOSE(model.predict(one), Tensor::full({1, 1}, 11));
  Session session(model);
  session.setInput(0, one);
  session.run();
  CHECK(session.output(0)[0] == 11);

  Sequential outer({1});
  outer.add(model).add(Identity({.name = "last"}));
  CHECK_CLOSE(predictLayer(outer, "last", {one})[0], Tensor::full({1, 1}, 11));
  CHECK_REFUSES(ValueError, "overrides `forward`", predictLayer(model, "dense", {one}));
  CHECK_REFUSES(ValueError, "overrides `forward`", modelToJson(outer));
  CHECK_CLOSE(modelFromJson(modelToJson(Convenient(x))).predict(-one), Tensor::zeros({1, 1}));

  model.compile({.optimizer = SGD({.learningRate = 0.25}), .loss = "mae"});
  CHECK(model.trainOnBatch(one, one).at("loss") == 10);
  CHECK(model.layer("dense").weights().at("kernel").values()[0] == 1 - 0.25 * 11);
}

TEST_CASE("subclasses around one graph each compute with their own members") {
  const Symbol x = Input({1});
  Model base(x, ReLU()(x));
  base.compile({.loss = "mae"});
  const Tensor one = ramp({1, 1});
  Scaled scaled(base, 5);
  for (const float factor : {2.0F, 3.0F}) {
    CHECK(Scaled(base, factor).predict(one).values()[0] == factor);
    scaled = Scaled(base, factor);
    CHECK(scaled.predict(one).values()[0] == factor);
    CHECK(scaled.evaluate(one, one).at("loss") == factor - 1);
  }
  CHECK_REFUSES(ValueError, "LayerOf", scaled(x));  // a copy would be a plain Model
}

TEST_CASE("links to dead calls are dropped, and their shapes kept") {
  const Dense layer(2);
  const Symbol x = Input({3});
  for (int call = 0; call < 1000; ++call) layer(x);
  const Symbol last = layer(Input({7, 3}));
  for (const Layer* linked : std::initializer_list<const Layer*>{&layer, &x.layer()})
    CHECK(detail::LayerAccess::state(*linked).links.size() < 10);
  CHECK(layer.outputShape(999) == Shape{None, 2});
  CHECK(layer.output(1000) == last);
  CHECK_REFUSES(ValueError, "is gone", layer.output(5));
}

/// The sum of a draw for each of three steps, times its input. It also gives the draws.
class NoisyLoop final : public LayerOf<NoisyLoop> {
 public:
  std::string className() const override { return "NoisyLoop"; }
  Tensors forward(const Tensors& inputs, Context& context) const override {
    const auto loop = [&](const Tensor& x) {
      return ops::scan(
          [&](const ScanValues& before) {
            const Tensor draw = context.randomUniform({1, 1});
            return ScanValues{{before.carries[0] + draw * x}, {draw}};
          },
          {{x * 0}, {ramp({3})}});
    };
    const auto result = vjp(
        [&](const Tensors& x) {
          const ScanValues end = loop(x[0]);
          return Tensors{end.carries[0], ops::reshape(end.items[0], {1, 3})};
        },
        inputs, {Tensor::full({1, 1}, 1), Tensor::zeros({1, 3})});
    return {result.values[1], result.gradients[0]};
  }
};

TEST_CASE("each step of a scan draws other numbers, and its gradient sees the same ones") {
  const Symbol x = Input({1}, {.batchSize = 1});
  const Model model(x, NoisyLoop().invoke({x}));
  for (const Tensors& results : {model.predict(Tensors{ramp({1, 1})}), model.forward(Tensors{ramp({1, 1})})}) {
    const std::vector<float> draws = results[0].toVector();
    CHECK(std::set(draws.begin(), draws.end()).size() == 3);
    CHECK_CLOSE(results[1], Tensor::full({1, 1}, draws[0] + draws[1] + draws[2]));
  }
}

template <class Handle, class Use>
void checkRefusesOnceMoved(Handle handle, const Use& use) {
  const Handle taken = std::move(handle);
  CHECK_REFUSES(ValueError, "moved from", use(handle));  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("what was moved from throws") {
  const Symbol x = Input({2, 2});
  const Model model(x, ReLU()(x));
  checkRefusesOnceMoved(model, [](Model& gone) { gone.predict(ramp({1, 2, 2})); });
  checkRefusesOnceMoved(model, [](Model& gone) { gone.compile({}); });
  checkRefusesOnceMoved(model, [](Model& gone) { modelToJson(gone); });
  checkRefusesOnceMoved(Sequential(), [](Sequential& gone) { gone.add(ReLU()); });
  checkRefusesOnceMoved(Session(model), [](Session& gone) { gone.run(); });
  checkRefusesOnceMoved(x, [](Symbol& gone) { ReLU()(gone); });
  checkRefusesOnceMoved(ramp({2}), [](Tensor& gone) { ops::sum(gone + 1); });
  checkRefusesOnceMoved(ramp({1, 2, 2}), [&](Tensor& gone) { model.predict(gone); });
  checkRefusesOnceMoved(LSTM(1), [&](LSTM& gone) { gone(x); });
  checkRefusesOnceMoved(Bidirectional(GRU(1)), [](Bidirectional& gone) { gone.config(); });
  checkRefusesOnceMoved(StringLookup(), [](StringLookup& gone) { gone.adapt(Tensor::of<std::string>({1}, {"a"})); });
}

class Recursive final : public LayerOf<Recursive> {
 public:
  std::string className() const override { return "Recursive"; }
  Tensors forward(const Tensors& inputs, Context& context) const override { return context.invoke(*this, inputs); }
};

TEST_CASE("a layer cannot be inside itself, or inside very many others") {
  Sequential model({2, 2});
  CHECK_REFUSES(ValueError, "cannot contain itself", model.add(Pipeline({model})));
  Sequential waiting;
  CHECK_REFUSES(ValueError, "cannot contain itself", waiting.add(Dense(2, {.activation = TimeDistributed(waiting)})));
  CHECK_REFUSES(ValueError, "at most 200 deep", Recursive()(Input({1})));

  using Wrap = LayerPtr (*)(const LayerPtr&);
  for (const Wrap wrap : std::initializer_list<Wrap>{
           [](const LayerPtr& inner) { return Pipeline(Layers{inner, inner}).share(); },
           [](const LayerPtr& inner) { return TimeDistributed(*inner, {}).share(); },
           [](const LayerPtr& inner) { return Activation(ActivationFunction(*inner)).share(); }}) {
    LayerPtr layer = ReLU().share();
    CHECK_REFUSES(ValueError, "at most 200 deep", for (int depth = 0; depth < 50'000; ++depth) layer = wrap(layer));
  }
}

}  // namespace
}  // namespace lamina::test
