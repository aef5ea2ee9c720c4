#include "support/support.hpp"

#include "core/fail.hpp"
#include "core/system.hpp"
#include "core/tensor_access.hpp"
#include "io/json.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>

namespace lamina::test {
namespace {

std::vector<double> asDoubles(const Tensor& tensor) {
  return detail::visitNumeric(tensor.dtype(), [&]<class T>(T) {
    std::vector<double> values;
    for (const T value : tensor.values<T>()) values.push_back(static_cast<double>(value));
    return values;
  });
}

}  // namespace

Tensor ramp(const Shape& shape) {
  std::vector<float> values(shape.elementCount());
  std::iota(values.begin(), values.end(), 1.0F);
  return {shape, values};
}

Tensor noise(const Shape& shape, std::int64_t seed) {
  return initializers::RandomUniform({.minval = -1, .maxval = 1, .seed = seed})(shape);
}

std::string difference(const Tensor& got, const Tensor& expected, double tolerance) {
  if (got.type() != expected.type()) {
    return fmt::format("got {} {}, but expected {} {}", toString(got.dtype()), got.shape(), toString(expected.dtype()),
                       expected.shape());
  }
  if (got.dtype() == DType::String) {
    const std::vector<std::string> texts = got.toVector<std::string>();
    return texts == expected.toVector<std::string>()
               ? ""
               : fmt::format("got {}, but expected {}", texts, expected.toVector<std::string>());
  }
  const std::vector<double> actual = asDoubles(got);
  const std::vector<double> wanted = asDoubles(expected);
  double largest = 0;
  for (const double value : wanted) largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  const double allowed = got.dtype() == DType::Float32 ? tolerance * largest : 0;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const double a = actual[index];
    const double b = wanted[index];
    if (a == b || std::abs(a - b) <= allowed || (std::isnan(a) && std::isnan(b))) continue;
    return fmt::format("element {} of {} is {}, but expected {}", index, got.shape(), a, b);
  }
  return "";
}

std::string difference(const Tensors& got, const Tensors& expected, double tolerance) {
  if (got.size() != expected.size()) return fmt::format("got {} tensors, but expected {}", got.size(), expected.size());
  for (std::size_t index = 0; index < got.size(); ++index) {
    if (const std::string found = difference(got[index], expected[index], tolerance); !found.empty()) {
      return fmt::format("tensor {}: {}", index, found);
    }
  }
  return "";
}

std::filesystem::path sourcePath(const std::string& relative) {
  const std::string moved = detail::environmentVariable("LAMINA_TEST_SOURCES");  // for another machine
  return std::filesystem::path(moved.empty() ? LAMINA_SOURCE_DIR : moved) / relative;
}

std::string readFile(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void writeFile(const std::filesystem::path& path, std::string_view content) {
  std::ofstream(path, std::ios::binary) << content;
}

Scratch::Scratch()
    : folder_(std::filesystem::temp_directory_path() / fmt::format("lamina-test-{:x}", std::random_device()())) {
  REQUIRE(std::filesystem::create_directory(folder_));
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::vector<std::string> Scratch::fileNames() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<Config> readCases(const std::string& name) {
  std::ifstream file(sourcePath("tests/fixtures/" + name));
  std::vector<Config> cases;
  for (std::string line; std::getline(file, line);) cases.push_back(detail::parseJson(line).config());
  REQUIRE_FALSE(cases.empty());
  return cases;
}

Tensors tensorsFrom(const ConfigValue& list) {
  Tensors tensors;
  for (const ConfigValue& item : list.list()) {
    const Config& array = item.config();
    const auto read = [&]<class T>(T) {
      return Tensor::of(array.get<Shape>("shape"), array.get<std::vector<T>>("values"));
    };
    const ConfigValue& dtype = array.at("dtype");
    tensors.push_back(dtype == "object"  ? read(std::string())
                      : dtype == "bool"  ? read(false)
                      : dtype == "int32" ? read(std::int32_t{})
                      : dtype == "int64" ? read(std::int64_t{})
                                         : read(0.0F));
  }
  return tensors;
}

void assignInOrder(Layer& layer, const Tensors& values) {
  const Weights weights = layer.weights();
  REQUIRE(weights.size() == values.size());
  auto value = values.begin();
  for (const auto& [name, old] : weights) layer.setWeight(name, *value++);
}

}  // namespace lamina::test
