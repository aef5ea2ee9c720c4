// A generative adversarial network: two models that train in turns.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  const Tensor images = loadNpy("images.npy");
  Sequential generator({8});
  generator.add(Dense(8 * 8 * 8)).add(LeakyReLU()).add(Reshape({8, 8, 8}));
  generator.add(Conv2DTranspose(1, 4, {.strides = 2, .padding = Padding::Same, .activation = "sigmoid"}));
  Sequential critic({16, 16, 1});
  critic.add(Conv2D(8, 4, {.strides = 2})).add(LeakyReLU()).add(Flatten()).add(Dropout(0.2F)).add(Dense(1));

  const auto error = [&](Context& context, const Tensor& pictures, float label) {
    const Tensor logits = context.call(critic, pictures);
    return ops::mean(losses::BinaryCrossentropy({.fromLogits = true})(Tensor::full(logits.shape(), label), logits));
  };
  TrainStep criticise({critic}, Adam({.beta1 = 0.5}), [&](const Tensors& real, Context& context) {
    return error(context, real[0], 1) + error(context, context.call(generator, ops::randomNormal({32, 8})), 0);
  });
  TrainStep forge({generator}, Adam({.beta1 = 0.5}), [&](const Tensors&, Context& context) {
    return error(context, context.call(generator, ops::randomNormal({32, 8})), 1);
  });
  for (int count = 0; count < 300; ++count) {
    criticise(ops::take(images, ops::randomInteger({32}, 0, 400)));
    forge({});
  }
  const Tensor fakes = generator.predict(ops::randomNormal({16, 8}));
  std::cout << "brightness " << ops::mean(fakes).values()[0] << '\n';
  saveImage(ops::reshape(fakes, {-1, 16, 1}), "fakes.png", {.scale = PixelScale::ZeroToOne});
  saveModel(generator, "gan.keras");
}
