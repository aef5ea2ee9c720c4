// A layer of your own needs only `build` and `forward`. Shapes, fusion and saving follow.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

/// x plus a learned share of its square.
class Quadratic : public LayerOf<Quadratic> {
 public:
  explicit Quadratic(float initialShare) : initialShare_(initialShare) {}
  static Quadratic fromConfig(const Config& config) { return Quadratic(config.get<float>("initial_share")); }

  std::string className() const override { return "Quadratic"; }
  Config config() const override { return {{"initial_share", initialShare_}}; }

  void build(const Shapes& inputs, Builder& builder) const override {
    builder.addWeight("share", {inputs[0].back()}, {.initializer = initializers::Constant(initialShare_)});
  }
  Tensors forward(const Tensors& inputs, Context& context) const override {
    return {inputs[0] + context.weight("share") * ops::square(inputs[0])};
  }

 private:
  float initialShare_;
};

int main() try {
  Quadratic layer(0.5F);
  Sequential model({2});
  model.add(layer);
  layer.setWeight("share", Tensor({2}, {2, 1.25F}));
  saveModel(model, "quadratic.keras");

  const Model loaded = loadModel("quadratic.keras", {.customLayers = {customLayer<Quadratic>("Quadratic")}});
  const Tensor y = loaded.predict(Tensor({1, 2}, {1, 2}));
  std::cout << y.values()[0] << ' ' << y.values()[1] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
