// A variational autoencoder, with a training step of its own.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  const Tensor images = loadNpy("images.npy");
  const Symbol image = Input({16, 16, 1});
  Symbol x = Conv2D(16, 3, {.strides = 2, .padding = Padding::Same, .activation = "relu"})(image);
  x = Dense(32, {.activation = "relu"})(Flatten()(x));
  const Model encoder(image, {Dense(4)(x), Dense(4)(x)});

  Sequential decoder({4});
  decoder.add(Dense(8 * 8 * 8, {.activation = "relu"})).add(Reshape({8, 8, 8}));
  decoder.add(Conv2DTranspose(1, 3, {.strides = 2, .padding = Padding::Same, .activation = "sigmoid"}));

  TrainStep step({encoder, decoder}, Adam({.learningRate = 0.005}), [&](const Tensors& batch, Context& context) {
    const Tensors code = context.invoke(encoder, batch);  // the mean, and the logarithm of the variance
    const Tensor z = code[0] + ops::exp(code[1] / 2) * ops::randomNormal(code[0].shape());
    const Tensor error = ops::sum(losses::BinaryCrossentropy()(batch[0], context.call(decoder, z)), {1, 2});
    const Tensor divergence = ops::sum(ops::square(code[0]) + ops::exp(code[1]) - code[1] - 1, {1}) / 2;
    return ops::mean(error + divergence);
  });
  for (int count = 0; count <= 300; ++count) {
    const Tensor loss = step(ops::take(images, ops::randomInteger({32}, 0, 400)));
    if (count % 100 == 0) std::cout << "loss " << loss.values()[0] << '\n';
  }
  saveModel(encoder, "vae_encoder.keras");
  saveModel(decoder, "vae_decoder.keras");
}
