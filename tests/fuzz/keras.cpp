// A zip's checksums would stop nearly every mutation. So an input may also be a config followed by its weights.
#include "harness.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lamina;
  static const fuzz::Folder folder;
  return fuzz::attempt([&] {
    const std::string_view input(data, size);
    if (input.starts_with("PK")) return fuzz::run(loadModel(std::as_bytes(std::span(input))));
    const std::size_t split = std::min(input.find("\x89HDF"), size);
    folder.write("config.json", input.substr(0, split));
    folder.write("model.weights.h5", input.substr(split));
    fuzz::run(loadModel(folder.path()));
  });
}
