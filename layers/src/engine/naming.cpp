#include "layers/naming.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>
#include <optional>

namespace lamina::detail {
namespace {

bool isUpper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool isLower(char letter) { return letter >= 'a' && letter <= 'z'; }

/// Marks a number as taken for a stem, along with all below it. By default that is the first free one.
long takeNumber(const std::string& stem, std::optional<long> chosen = {}) {
  static std::mutex mutex;
  static std::map<std::string, long> firstFree;
  const std::scoped_lock lock(mutex);
  long& next = firstFree[stem];
  const long number = chosen.value_or(next);
  next = std::max(next, number + 1);
  return number;
}

}  // namespace

std::string snakeCase(std::string_view className) {
  std::string spelled;
  for (std::size_t index = 0; index < className.size(); ++index) {
    const char letter = className[index];
    const bool beforeLower = index + 1 < className.size() && isLower(className[index + 1]);
    if (isUpper(letter) && index > 0 && (isLower(className[index - 1]) || beforeLower)) spelled += '_';
    spelled += isUpper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return spelled;
}

std::string numberedName(std::string_view stem, long index) {
  return index == 0 ? std::string(stem) : std::string(stem) + '_' + std::to_string(index);
}

std::string nextName(std::string_view className) {
  const std::string stem = snakeCase(className);
  return numberedName(stem, takeNumber(stem));
}

void reserveName(std::string_view className, std::string_view name) {
  const std::string stem = snakeCase(className);
  int number = 0;
  if (name.size() > stem.size()) std::from_chars(name.data() + stem.size() + 1, name.data() + name.size(), number);
  if (name == numberedName(stem, number)) takeNumber(stem, number);
}

}  // namespace lamina::detail
