#include "harness.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lamina;
  static const fuzz::Folder folder;
  return fuzz::attempt([&] {
    const std::string_view input(data, size);
    const std::filesystem::path file = folder.write("array", input);
    input.starts_with("PK") ? static_cast<void>(loadNpz(file)) : static_cast<void>(loadNpy(file));
  });
}
