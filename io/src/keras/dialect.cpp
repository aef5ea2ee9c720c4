#include "keras/dialect.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace lamina::detail {
namespace {

/// Whether a key stands anywhere inside a value.
bool mentions(const ConfigValue& value, std::string_view key);

bool mentions(const Config& config, std::string_view key) {
  return std::ranges::any_of(
      config, [key](const Config::Entry& entry) { return entry.key == key || mentions(entry.value, key); });
}

bool mentions(const ConfigValue& value, std::string_view key) {
  if (value.isConfig()) return mentions(value.config(), key);
  return value.isList() &&
         std::ranges::any_of(value.list(), [key](const ConfigValue& item) { return mentions(item, key); });
}

int guessGeneration(const Config& model) {
  const auto mentionsAny = [&](std::initializer_list<std::string_view> keys) {
    return std::ranges::any_of(keys, [&](std::string_view key) { return mentions(model, key); });
  };
  if (mentionsAny({"batch_shape", "keras_history"})) return 3;
  if (mentionsAny({"init", "border_mode", "input_dtype"})) return 1;
  // Keras 3 alone leaves the version out of `to_json`, but `get_config` has none in any generation.
  return mentionsAny({"batch_input_shape"}) || !mentionsAny({"module"}) ? 2 : 3;
}

}  // namespace

Dialect::Dialect(const std::optional<std::string>& version, const Config& model) {
  if (!version) {
    constexpr int latest = std::numeric_limits<int>::max();
    version_ = {guessGeneration(model), latest, latest};
    return;
  }
  const char* next = version->data();
  const char* const end = next + version->size();
  for (int& part : version_) {
    next = std::from_chars(next, end, part).ptr;
    if (next != end && *next == '.') ++next;
  }
  tensorFlow_ = version->ends_with("-tf");
  if (generation() < 1 || generation() > 3)
    fail<FormatError>("it is from Keras {}, and lamina knows Keras 1 to 3", quote(*version));
}

}  // namespace lamina::detail
