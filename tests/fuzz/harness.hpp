// Whatever the input, lamina must either do as asked or throw one of its own errors.
#pragma once

#include <lamina/lamina.hpp>

#include <cstdint>
#include <fstream>
#include <random>
#include <span>

namespace lamina::fuzz {

/// A small budget keeps what is legal but large from passing for a hang.
template <class Work>
int attempt(const Work& work) {
  setMemoryBudget(8 << 20);
  setRandomSeed(1);
  try {
    work();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

inline void run(const Model& model) {
  if (!model.isBuilt() || model.paramCount() > 20'000) return;
  Tensors inputs;
  for (const Symbol& input : model.inputs()) {
    Shape shape;
    for (const Dim size : input.shape()) shape.append(size.valueOr(shape.rank() == 0 ? 2 : 8));
    if (shape.elementCount() > 20'000) return;
    inputs.push_back(input.dtype() == DType::String
                         ? Tensor::of(shape, std::vector<std::string>(shape.elementCount(), "a b"))
                         : Tensor::full(shape, 1));
  }
  if (summarize(model).flops.value_or(0) < 1e7) model.predict(inputs, {.threads = 1});
}

/// The files of a format that has several, which an input has in a row. Those that it lacks are empty.
inline std::vector<std::string> partsOf(std::string_view input, std::size_t count) {
  constexpr std::string_view separator = "<next file>";
  std::vector<std::string> parts;
  while (parts.size() < count) {
    parts.emplace_back(input.substr(0, input.find(separator)));
    input.remove_prefix(std::min(input.size(), parts.back().size() + separator.size()));
  }
  return parts;
}

/// A folder of this process' own.
class Folder {
 public:
  Folder() { std::filesystem::create_directory(path_); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const char* name, std::string_view content) const {
    std::ofstream(path_ / name, std::ios::binary) << content;
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("lamina-fuzz-" + std::to_string(std::random_device()()));
};

}  // namespace lamina::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size);
