// The input is a pickle, or one that joblib has compressed.
#include "harness.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lamina;
  return fuzz::attempt([&] { fuzz::run(loadModel(std::as_bytes(std::span(data, size)))); });
}
