#pragma once

#include <lamina/core/config.hpp>

#include "core/fail.hpp"

#include <initializer_list>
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
