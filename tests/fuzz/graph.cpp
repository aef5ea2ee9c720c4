// The input is a SavedModel's graph and its metadata, a frozen graph, or the `model.json` of TensorFlow.js.
#include "harness.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lamina;
  const std::vector<std::string> parts = fuzz::partsOf({data, size}, 2);
  const fuzz::Folder folder;
  folder.write("keras_metadata.pb", parts[1]);
  return fuzz::attempt([&] {
    const Model model = loadArchitecture(folder.write("saved_model.pb", parts[0]));
    fuzz::run(model);
    if (model.isBuilt()) modelToJson(model);
  });
}
