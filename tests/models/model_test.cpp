#include "support/support.hpp"

#include <atomic>
#include <thread>

namespace lamina::test {
namespace {

Dense summing(const std::string& name) { return Dense(1, {.kernelInitializer = "ones", .name = name}); }

std::vector<std::string> layerNames(const Model& model) {
  std::vector<std::string> names;
  for (const LayerPtr& layer : model.layers()) names.push_back(layer->name());
  return names;
}

TEST_CASE("layers are ordered as Keras orders them: farthest from an output first, and then as first met") {
  const Symbol x = Input({2}, {.name = "x"});
  const Symbol near = summing("near")(x);
  const Symbol far = summing("last")(summing("far")(x));
  const Model model(x, Add({.name = "add"})({near, far}));
  CHECK(layerNames(model) == std::vector<std::string>{"x", "far", "near", "last", "add"});
}

TEST_CASE("named ends are sorted by key") {
  const Symbol a = Input({1});
  const Symbol b = Input({1});
  using Named = std::map<std::string, Symbol>;
  const Model model(Named{{"minuend", b}, {"amount", a}}, Named{{"rest", Subtract()({b, a})}, {"echo", a}});
  CHECK(model.inputNames() == std::vector<std::string>{"amount", "minuend"});
  CHECK(model.outputNames() == std::vector<std::string>{"echo", "rest"});
  CHECK_CLOSE(model.predict({Tensor({1, 1}, {2}), Tensor({1, 1}, {7})}),
              Tensors{Tensor({1, 1}, {2}), Tensor({1, 1}, {5})});
}

TEST_CASE("a model can be cut at any layer, at either end") {
  Sequential model({3});
  model.add(Rescaling(2, {.name = "double"})).add(summing("sum")).add(Rescaling(1, {.offset = 1, .name = "raise"}));
  const Model middle(model.layer("double").output(), model.layer("sum").output());
  CHECK(middle.layers().size() == 2);
  CHECK_CLOSE(middle.predict(ramp({1, 3})), Tensor({1, 1}, {6}));
  CHECK_CLOSE(Model(model.inputs(), model.layer("double").output()).predict(ramp({1, 3})), Tensor({1, 3}, {2, 4, 6}));
  CHECK_CLOSE(modelFromJson(modelToJson(middle)).predict(ramp({1, 3})), Tensor({1, 1}, {6}));
  CHECK_CLOSE(model.predict(ramp({1, 3})), Tensor({1, 1}, {13}));
}

TEST_CASE("a layer tells what each call took, and a model what it takes") {
  const Symbol first = Input({2});
  const Symbol second = Input({5, 2});
  const Dense shared(3);
  const Model both({first, second}, {shared(first), shared(second)});
  CHECK(shared.input(1) == second);
  CHECK(shared.inputShape() == Shape{None, 2});
  CHECK(first.layer().input() == first);
  CHECK(first.layer().inputShape() == Shape{None, 2});
  CHECK(both.inputShapes() == Shapes{{None, 2}, {None, 5, 2}});
  const Model part(first, shared.output());
  const Symbol outer = Input({2});
  const Symbol result = part(outer);
  CHECK(part.input() == first);
  CHECK(part.output() == shared.output());
  CHECK(part.input(0) == outer);
  CHECK(part.output(0) == result);
  CHECK_REFUSES(ValueError, "has 2 inputs: use inputs", both.input());
  CHECK_REFUSES(ValueError, "no call 0", Dense(1).inputShape());
}

TEST_CASE("a changed weight reaches every model that holds its layer, but no Session") {
  Dense shared = summing("shared");
  Sequential inner({2}, {.name = "inner"});
  inner.add(shared);
  const Symbol x = Input({2});
  Model outer(x, Add()({inner(x), shared(x)}));
  Session session(outer);
  CHECK(outer.paramCount() == 3);
  CHECK_CLOSE(inner.predict(ramp({1, 2})), Tensor({1, 1}, {3}));
  CHECK_CLOSE(outer.predict(ramp({1, 2})), Tensor({1, 1}, {6}));

  shared.setWeight("bias", Tensor({1}, {10}));
  CHECK_CLOSE(inner.predict(ramp({1, 2})), Tensor({1, 1}, {13}));
  outer.setWeight("inner/shared/kernel", Tensor({2, 1}, {0, 2}));
  CHECK_CLOSE(outer.predict(ramp({1, 2})), Tensor({1, 1}, {28}));
  session.input(0)[1] = 1;
  session.run();
  CHECK(session.output(0)[0] == 2);
}

TEST_CASE("a layer knows the latest model to take it, for as long as that lives") {
  const Dense dense(1);
  const Symbol x = Input({1});
  CHECK_FALSE(dense.parentModel());
  {
    const Model first(x, dense(x), {.name = "first"});
    const Model second(x, dense(x), {.name = "second"});
    CHECK(*dense.parentModel() == second);
    CHECK(dense.parentModel()->layers().size() == 2);
  }
  CHECK_FALSE(dense.parentModel());
}

TEST_CASE("graphs that make no model are refused") {
  const Symbol a = Input({1}, {.name = "a"});
  const Symbol b = Input({1}, {.name = "b"});
  CHECK_REFUSES(ValueError, "depend on the input 'b'", Model(a, Add()({a, b})));
  CHECK_REFUSES(ValueError, "twice", Model({a, a}, a));
  CHECK_REFUSES(ValueError, "two layers of one model are named 'a'", Model(a, summing("a")(a)));
  CHECK_REFUSES(ValueError, "no layer named 'c'", Model(a, a).layer("c"));
  Sequential loop({1});
  CHECK_REFUSES(ValueError, "itself", loop.add(loop));
}

TEST_CASE("models that nest too deep or multiply too much are refused before they are traced") {
  const auto nest = [](int levels, int copies) {
    Model inner = Sequential().add(Identity());
    for (int level = 0; level < levels; ++level) {
      Sequential outer;
      for (int copy = 0; copy < copies; ++copy) outer.add(inner);
      inner = outer;
    }
  };
  CHECK_REFUSES(ValueError, "100 deep", nest(200, 1));
  CHECK_REFUSES(ValueError, "1000000 layers", nest(40, 2));
}

TEST_CASE("a Sequential model may wait for its input shape, and survives a layer that does not fit") {
  Sequential model;
  model.add(summing("sum"));
  CHECK_FALSE(model.isBuilt());
  CHECK_REFUSES(ValueError, "no input shape", model.inputs());
  CHECK_CLOSE(model.predict(ops::cast(ramp({1, 4}), DType::Int32)), Tensor({1, 1}, {10}));
  CHECK_CLOSE(model.predict(ramp({1, 4}) / 4), Tensor({1, 1}, {2.5F}));
  CHECK_REFUSES(ShapeError, "rank 4", model.add(Conv2D(1, 1)));
  model.add(Rescaling(3));
  CHECK(model.layers().size() == 2);
  CHECK_CLOSE(model.predict(ramp({1, 4})), Tensor({1, 1}, {30}));
}

TEST_CASE("predict checks its inputs, and names the path to a layer that fails") {
  const Symbol image = Input({None, 1}, {.name = "image"});
  Sequential inner({None, 1}, {.name = "inner"});
  inner.add(MaxPooling1D(4, {.name = "pool"}));
  const Model model(image, inner(image));
  CHECK_REFUSES(ShapeError, "'image' (InputLayer): expected the shape (None, None, 1), but got (1, 4, 2)",
                model.predict(ramp({1, 4, 2})));
  CHECK_REFUSES(ShapeError, "layer 'inner' (Sequential): layer 'pool' (MaxPooling1D)", model.predict(ramp({1, 3, 1})));
  CHECK_REFUSES(ShapeError, "expected 1 input, but got 2", model.predict({ramp({1, 4, 1}), ramp({1, 4, 1})}));
  CHECK_CLOSE(model.predict(Tensor::of<std::int64_t>({1, 4}, {1, 9, 3, 4})), Tensor({1, 1, 1}, {9}));

  const Symbol other = Input({None, 1});
  CHECK_REFUSES(ShapeError, "has 3 samples",
                Model({image, other}, Concatenate()({image, other})).predict({ramp({3, 1, 1}), ramp({1, 1, 1})}));
}

TEST_CASE("predict gives the same for any batch size, and for more shapes than it keeps") {
  Sequential model({None, 2});
  model.add(summing("sum"));
  for (const int steps : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1}) {
    const Tensor x = ramp({71, steps, 2});
    CHECK_CLOSE(model.predict(x), ops::sum(x, {-1}, true));
    CHECK_CLOSE(model.predict(x, {.batchSize = 71}), ops::sum(x, {-1}, true));
  }
  CHECK(model.predict(Tensor::zeros({0, 3, 2})).shape() == Shape{0, 3, 1});
}

TEST_CASE("many threads may predict, even while a weight changes") {
  Conv1D conv(64, 1, {.kernelInitializer = "ones"});
  Sequential model({None, 64});
  model.add(conv).add(GlobalMaxPooling1D());
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    for (int thread = 1; thread <= 4; ++thread) {
      threads.emplace_back([&, thread] {
        for (int run = 0; run < 30; ++run) {
          const Tensor y =
              model.predict(Tensor::full({1, 200 + run % 3, 64}, static_cast<float>(thread)), {.threads = 2});
          const Tensor old = Tensor::full({1, 64}, static_cast<float>(64 * thread));
          if (!difference(y, old).empty() && !difference(y, old + 1).empty()) ++wrong;
        }
      });
    }
    for (int change = 0; change < 20; ++change) {
      conv.setWeight("bias", Tensor::full({64}, static_cast<float>(change % 2)));
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("a very deep model is built, saved, run and destroyed without recursion") {
  constexpr int depth = isSanitized || isEmulated ? 10'000 : 100'000;
  const Symbol x = Input({1});
  Symbol y = x;
  for (int layer = 0; layer < depth; ++layer) y = Rescaling(1, {.offset = 1})(y);
  CHECK_CLOSE(modelFromJson(modelToJson(Model(x, y))).predict(Tensor::zeros({1, 1})), Tensor::full({1, 1}, depth));
}

}  // namespace
}  // namespace lamina::test
