// Trains a convolutional network on Fashion-MNIST, and saves it for Keras.
//
// usage: example_train FOLDER MODEL.keras [EPOCHS]
//
// The data is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence). Debian's package
// dataset-fashion-mnist puts it in the folder /usr/share/datasets/fashion-mnist.
#include <lamina/lamina.hpp>

#include <zlib.h>

#include <iostream>
#include <memory>

using namespace lamina;

namespace {

/// The bytes of a gzipped IDX file, after its header.
Tensor readIdx(const std::filesystem::path& path, const Shape& shape) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.string().c_str(), "rb"), gzclose);
  const std::ptrdiff_t header = 4 + std::ptrdiff_t{4} * shape.rank();
  std::vector<unsigned char> bytes(header + shape.elementCount());
  if (!file || gzread(file.get(), bytes.data(), static_cast<unsigned>(bytes.size())) != std::ssize(bytes)) {
    throw IoError("cannot read " + path.string());
  }
  return {shape, {bytes.begin() + header, bytes.end()}};
}

Batch readPart(const std::filesystem::path& folder, const std::string& part, int count) {
  return {ops::expandDims(readIdx(folder / (part + "-images-idx3-ubyte.gz"), {count, 28, 28}), -1),
          readIdx(folder / (part + "-labels-idx1-ubyte.gz"), {count})};
}

}  // namespace

int main(int count, char** words) try {
  if (count < 3) throw ValueError("usage: example_train FOLDER MODEL.keras [EPOCHS]");
  const Batch training = readPart(words[1], "train", 60'000);
  const Batch test = readPart(words[1], "t10k", 10'000);
  const int epochs = count > 3 ? std::stoi(words[3]) : 4;

  setRandomSeed(0);
  Sequential model({28, 28, 1});
  model.add(Rescaling(1.0F / 255))
      .add(ZeroPadding2D(1))
      .add(Conv2D(16, 3, {.activation = "relu"}))
      .add(MaxPooling2D(2))
      .add(ZeroPadding2D(1))
      .add(Conv2D(32, 3, {.activation = "relu"}))
      .add(MaxPooling2D(2))
      .add(Flatten())
      .add(Dropout(0.2F))
      .add(Dense(128, {.activation = "relu"}))
      .add(Dense(10, {.activation = "softmax"}));

  constexpr std::int64_t batchSize = 100;
  const std::int64_t steps = epochs * training.inputs[0].shape()[0].value() / batchSize;
  model.compile({.optimizer = Adam({.learningRate = schedules::CosineDecay(0.004, steps)}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  model.fit(training.inputs, training.targets, {.batchSize = batchSize, .epochs = epochs});

  std::cout << "Test accuracy: " << model.evaluate(test.inputs, test.targets).at("accuracy") << '\n';
  saveModel(model, words[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
