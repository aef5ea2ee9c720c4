#include "keras/dialects/dialect.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <limits>

namespace lamina::detail {
namespace {

using EntryTest = std::function<bool(const Config::Entry&)>;

/// Whether an entry anywhere inside passes the test.
bool hasEntry(const ConfigValue& value, const EntryTest& test);

bool hasEntry(const Config& config, const EntryTest& test) {
  return std::ranges::any_of(config,
                             [&](const Config::Entry& entry) { return test(entry) || hasEntry(entry.value, test); });
}

bool hasEntry(const ConfigValue& value, const EntryTest& test) {
  if (value.isConfig()) return hasEntry(value.config(), test);
  return value.isList() &&
         std::ranges::any_of(value.list(), [&](const ConfigValue& item) { return hasEntry(item, test); });
}

bool concernsMasks(const Config::Entry& entry) {
  if (entry.key == "class_name") return entry.value == "Masking";
  return entry.key == "mask_zero" ? entry.value == true
                                  : entry.key.ends_with("mask") && (entry.value.isList() || entry.value.isConfig());
}

Dialect::Version guessVersion(const Config& model) {
  constexpr int latest = std::numeric_limits<int>::max();
  const auto mentionsAny = [&](std::initializer_list<std::string_view> keys) {
    return hasEntry(model, [&](const Config::Entry& entry) { return std::ranges::count(keys, entry.key) != 0; });
  };
  if (mentionsAny({"batch_shape", "keras_history"})) return {3, latest, latest};
  // Keras 1 stated its version from 1.0.3 on.
  if (mentionsAny({"inner_init", "border_mode", "input_dtype", "nb_filter"}))
    return {1, mentionsAny({"sparse", "gamma_regularizer"}) ? latest : 0, 0};
  // Keras 3 alone leaves the version out of `to_json`, but `get_config` has none in any generation.
  return {mentionsAny({"batch_input_shape"}) || !mentionsAny({"module"}) ? 2 : 3, latest, latest};
}

}  // namespace

Dialect::Dialect(const std::optional<std::string>& version, const Config& model, bool isTheano)
    : isTheano_(isTheano),
      isFirstLamina_(model.contains(laminaVersionKey) && !model.contains(laminaFormatKey)),
      usesMasks_(hasEntry(model, concernsMasks)),
      usesAttentionScores_(hasEntry(model, [](const Config::Entry& entry) {
        return entry.key == "return_attention_scores" && entry.value == true;
      })) {
  if (!version) {
    version_ = guessVersion(model);
  } else {
    parse(*version);
  }
  if (generation() < 1 || generation() > 3) {
    fail<FormatError>("it is from Keras {}, and lamina reads Keras 1 to 3", quote(version.value_or("")));
  }
}

void Dialect::parse(const std::string& version) {
  const char* next = version.data();
  const char* const end = next + version.size();
  for (int& part : version_) {
    next = std::from_chars(next, end, part).ptr;
    if (next != end && *next == '.') ++next;
  }
  tensorFlow_ = version.ends_with("-tf");
}

}  // namespace lamina::detail
