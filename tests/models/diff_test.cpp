#include "core/fail.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

struct Design {
  int units = 3;
  const char* activation = "relu";
  bool drops = false;
  float bias = 0;
};

Model build(const Design& design = {}) {
  Sequential body(Input({2}, {.name = "features"}), {.name = "body"});
  body.add(Dense(design.units, {.kernelInitializer = "ones", .name = "hidden"}));
  body.layer("hidden").setWeight("bias", Tensor::full({design.units}, design.bias));
  body.add(Activation(design.activation, {.name = "bend"}));
  Sequential model(Input({2}, {.name = "x"}), {.name = "net"});
  model.add(body);
  if (design.drops) model.add(Dropout(0.5F, {.name = "drop"}));
  return model.add(Dense(1, {.kernelInitializer = "ones", .name = "head"}));
}

std::string listed(const ModelDiff& found) {
  std::string text;
  for (const auto& [kind, layer, item, description] : found.differences) {
    text += fmt::format("{}|{}|{}|{}\n", layer, toString(kind), item, description);
  }
  return text;
}

TEST_CASE("equal models have no differences") {
  const ModelDiff found = diff(build(), build(), {.inputs = {noise({3, 2})}});
  CHECK(listed(found).empty());
  CHECK_FALSE(found.divergence);
}

TEST_CASE("options, shapes, weights and layers that differ") {
  CHECK(listed(diff(build(), build({.activation = "tanh"}))) == "body/bend|option|activation|'relu' -> 'tanh'\n");
  CHECK(listed(diff(build(), build({.bias = 0.5F}))) == "body/hidden|weight|bias|3 of 3 values differ, by up to 0.5\n");
  CHECK(listed(diff(build(), build({.bias = 0.5F}), {.compareWeights = false})).empty());
  CHECK(listed(diff(build(), build({.drops = true}))) ==
        "head|inbound||body -> drop\ndrop|added||Dropout, only in the second\n");
  CHECK_MENTIONS(listed(diff(build({.drops = true}), build())), "drop|removed|");
  const std::string wider = listed(diff(build(), build({.units = 4})));
  CHECK_MENTIONS(wider, "body/hidden|option|units|3 -> 4\n");
  CHECK_MENTIONS(wider, "body/bend|shape||(None, 3) -> (None, 4)\n");
  CHECK_MENTIONS(wider, "head|weight|kernel|(3, 1) -> (4, 1)\n");
}

TEST_CASE("layers that were numbered anew are paired in order") {
  const auto unnamed = [] {
    return Sequential({2}).add(Dense(2, {.kernelInitializer = "ones"})).add(Dense(1, {.kernelInitializer = "ones"}));
  };
  const ModelDiff found = diff(unnamed(), unnamed());
  CHECK(std::ranges::count(found.differences, Difference::Kind::Name, &Difference::kind) == 3);
  CHECK(found.differences.size() == 3);
}

TEST_CASE("the first layer whose outputs diverge") {
  const Tensor x({1, 2}, {1, 3});
  const Divergence shifted = diff(build(), build({.bias = -1}), {.inputs = {x}}).divergence.value();
  CHECK(shifted.layer == "body/hidden");
  CHECK(shifted.error == doctest::Approx(0.25));
  CHECK(diff(build(), build({.activation = "tanh"}), {.inputs = {x}}).divergence.value().layer == "body/bend");
  CHECK_FALSE(diff(build(), build({.activation = "linear", .drops = true}), {.inputs = {x}}).divergence);
  CHECK_FALSE(diff(build(), build({.bias = -1}), {.inputs = {x}, .tolerance = 0.3}).divergence);
  CHECK(std::isinf(diff(build(), build({.units = 4}), {.inputs = {x}}).divergence.value().error));
  CHECK(std::isinf(diff(build(), build({.bias = NAN}), {.inputs = {x}}).divergence.value().error));
}

}  // namespace
}  // namespace lamina::test
