// Fine-tunes a pretrained model of KerasHub's to sort texts, from a folder with one folder for each class.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main(int count, char** arguments) try {
  if (count != 4) {
    std::cerr << "usage: fine_tune PRESET TEXTS OUTPUT.keras\n";
    return 2;
  }
  setRandomSeed(0);
  auto [training, validation] = textDatasetFromDirectory(arguments[2], {.batchSize = 16, .seed = 0}).split(0.2);
  Model model = loadModel(arguments[1], {.preset = {.numClasses = static_cast<int>(training.classNames().size())}});

  hub::enableLora(model, 4);  // without this, every weight trains, and wants a lower rate
  model.setLearningRate(1e-3);
  model.fit(training, {.epochs = 3, .validationDataset = &validation});
  std::cout << "accuracy " << model.evaluate(validation).at("sparse_categorical_accuracy") << '\n';
  saveModel(model, arguments[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
