#pragma once

#include <lamina/core/config.hpp>

#include "core/fail.hpp"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

namespace lamina::detail {

/// Takes options out of a config, so that one that nothing took is not silently ignored.
class OptionReader {
 public:
  explicit OptionReader(Config config) : rest_(std::move(config)) {}

  template <class T>
  T take(std::string_view key, T fallback) {
    T value = rest_.get(key, std::move(fallback));
    rest_.erase(key);
    return value;
  }

  /// For an option whose null means something else than leaving it out.
  template <class T>
  std::optional<T> takeOrNull(std::string_view key, T fallback) {
    const bool isNull = rest_.contains(key) && rest_.at(key).isNull();
    return isNull ? std::nullopt : std::optional(take(key, std::move(fallback)));
  }

  /// A number or a list of them. Empty if it is left out.
  template <class T>
  std::vector<T> takeList(std::string_view key) {
    const auto given = take<ConfigValue>(key, ConfigValue::List());
    return given.isList() ? given.as<std::vector<T>>() : std::vector{given.as<T>()};
  }

  double takeFraction(std::string_view key, double fallback) {
    const double value = take(key, fallback);
    if (!(value >= 0 && value <= 1)) fail<ValueError>("{} must be from 0 to 1, but got {}", key, value);
    return value;
  }

  /// The place of its value among the `spellings`, the first of which is the default.
  std::size_t takeChoice(std::string_view key, const std::vector<std::string>& spellings) {
    const auto found = std::ranges::find(spellings, take(key, spellings[0]));
    if (found == spellings.end()) fail<ValueError>("{} must be one of {}", key, spellings);
    return found - spellings.begin();
  }

  /// Throws ValueError for any other option that is set.
  void finish(std::initializer_list<std::string_view> harmless) {
    for (const std::string_view key : harmless) rest_.erase(key);
    for (const auto& [key, value] : rest_) {
      if (value.isNull() || (value.isBool() && !value.as<bool>())) continue;
      fail<ValueError>("lamina does not support its option {}", quote(key));
    }
  }

 private:
  Config rest_;
};

}  // namespace lamina::detail
