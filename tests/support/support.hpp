#pragma once

#include <lamina/lamina.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::test {

/// A sanitizer makes a program many times slower, and reserves terabytes of addresses.
inline constexpr bool isSanitized = LAMINA_SANITIZED;
/// Under qemu or wine, a process has the emulator's threads, memory and system calls beside its own.
inline constexpr bool isEmulated = LAMINA_EMULATED;
#ifdef _WIN32
inline constexpr bool isWindows = true;
#else
inline constexpr bool isWindows = false;
#endif
/// It has a Unix shell, but no Graphviz.
inline constexpr bool isWine = isWindows && isEmulated;

/// 1, 2, 3, ... in row-major order.
Tensor ramp(const Shape& shape);
/// Numbers in [-1, 1), the same for the same seed.
Tensor noise(const Shape& shape, std::int64_t seed = 1);

/// Empty if the types are equal and no element is off by more than `tolerance` times the largest finite one that is
/// expected. Otherwise it describes the first difference. NaNs and infinities must match.
std::string difference(const Tensor& got, const Tensor& expected, double tolerance = 1e-5);
std::string difference(const Tensors& got, const Tensors& expected, double tolerance = 1e-5);

/// The message of the `Kind` that `call` throws, or else "nothing was thrown".
template <class Kind>
std::string messageOf(const std::function<void()>& call) {
  try {
    call();
  } catch (const Kind& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// Runs `property` on seeded random cases, which `pick` draws, and shrinks one that fails. The property returns a
/// description of what is wrong, or "".
void forAll(int cases, const std::function<std::string()>& property);
/// From `low` to `high`, both included.
int pick(int low, int high);

std::filesystem::path sourcePath(const std::string& relative);
/// One of the fixtures that have something beside plain layers and weights.
inline std::filesystem::path specialFile(const std::string& name) { return sourcePath("tests/fixtures/files/" + name); }
std::string readFile(const std::filesystem::path& path);
void writeFile(const std::filesystem::path& path, std::string_view content);

/// A new folder that is removed at the end.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::filesystem::path operator/(const std::string& name) const { return folder_ / name; }
  std::vector<std::string> fileNames() const;

 private:
  std::filesystem::path folder_;
};

/// The lines of a file that tests/fixtures/generate.py wrote, each a JSON object.
std::vector<Config> readCases(const std::string& name);
/// From a list of {"shape", "dtype", "values"}.
Tensors tensorsFrom(const ConfigValue& list);
/// Keras' `set_weights`.
void assignInOrder(Layer& layer, const Tensors& values);

}  // namespace lamina::test

#define CHECK_CLOSE(...) CHECK_EQ(::lamina::test::difference(__VA_ARGS__), "")

#define CHECK_MENTIONS(text, part) \
  CHECK_MESSAGE(std::string_view(text).find(part) != std::string_view::npos, "in: ", std::string(text))

/// The statement throws a `Kind` whose message has `part` in it.
#define CHECK_REFUSES(Kind, part, ...)                                                \
  do {                                                                                \
    const std::string thrown = ::lamina::test::messageOf<Kind>([&] { __VA_ARGS__; }); \
    CHECK_MENTIONS(thrown, part);                                                     \
  } while (false)
