#pragma once

#include <lamina/core/error.hpp>
#include <lamina/core/shape.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

class ConfigValue;

/// A layer's options by name, in order: what Keras' `get_config` returns.
class Config {
 public:
  struct Entry;

  Config();
  Config(std::initializer_list<Entry> entries);
  /// Throws ValueError if a key repeats.
  explicit Config(std::vector<Entry> entries);
  Config(const Config& other);
  Config(Config&& other) noexcept;
  Config& operator=(const Config& other);
  Config& operator=(Config&& other) noexcept;
  ~Config();

  bool empty() const;
  std::size_t size() const;
  const Entry* begin() const;
  const Entry* end() const;

  bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// Null if the key is absent.
  const ConfigValue* find(std::string_view key) const;
  /// Throws ValueError if the key is absent.
  const ConfigValue& at(std::string_view key) const;
  /// The value as a T. Throws ValueError, naming the key, if it is absent or of another kind.
  template <class T>
  T get(std::string_view key) const;
  /// As above, but `fallback` if the key is absent or null.
  template <class T>
  T get(std::string_view key, T fallback) const;

  void set(std::string_view key, ConfigValue value);
  void erase(std::string_view key);

  friend LAMINA_PUBLIC bool operator==(const Config& left, const Config& right);

 private:
  std::vector<Entry> entries_;
};

/// Null, a boolean, a number, text, a list or a nested Config. It is immutable, so its copies share what it holds.
class ConfigValue {
 public:
  using List = std::vector<ConfigValue>;

  ConfigValue() = default;
  ConfigValue(std::nullptr_t) {}
  ConfigValue(bool value) : kind_(Kind::Bool), payload_{.integer = value ? 1 : 0} {}
  template <std::integral Integer>
  ConfigValue(Integer value) : kind_(Kind::Integer), payload_{.integer = static_cast<std::int64_t>(value)} {}
  ConfigValue(float value);
  ConfigValue(double value) : kind_(Kind::Real), payload_{.real = value} {}
  ConfigValue(const char* text) : ConfigValue(std::string(text)) {}
  ConfigValue(std::string_view text) : ConfigValue(std::string(text)) {}
  ConfigValue(std::string text);
  ConfigValue(List list);
  ConfigValue(Config config);
  ConfigValue(Dim size);
  ConfigValue(const Shape& shape) : ConfigValue(List(shape.begin(), shape.end())) {}
  template <class T>
  ConfigValue(const std::vector<T>& items) : ConfigValue(List(items.begin(), items.end())) {}
  template <class T>
  ConfigValue(const std::optional<T>& value) : ConfigValue(value ? ConfigValue(*value) : ConfigValue()) {}

  ConfigValue(const ConfigValue& other);
  ConfigValue(ConfigValue&& other) noexcept;
  ConfigValue& operator=(const ConfigValue& other);
  ConfigValue& operator=(ConfigValue&& other) noexcept;
  ~ConfigValue();

  bool isNull() const { return kind_ == Kind::Null; }
  bool isBool() const { return kind_ == Kind::Bool; }
  bool isInteger() const { return kind_ == Kind::Integer; }
  bool isNumber() const { return isInteger() || kind_ == Kind::Real; }
  bool isText() const { return kind_ == Kind::Text; }
  bool isList() const { return kind_ == Kind::Sequence; }
  bool isConfig() const { return kind_ == Kind::Object; }

  /// Each of these throws ValueError if the value is of another kind.
  const std::string& text() const;
  const List& list() const;
  const Config& config() const;

  /// The value as a bool, number, std::string, Dim, Shape or Config, or a std::vector or std::optional of those.
  template <class T>
  T as() const {
    return convert(static_cast<T*>(nullptr));
  }

  /// As Python would print it.
  std::string toString() const;

  friend LAMINA_PUBLIC bool operator==(const ConfigValue& left, const ConfigValue& right);

 private:
  enum class Kind : std::uint8_t { Null, Bool, Integer, Real, Text, Sequence, Object };
  struct Shared;
  union Payload {
    std::int64_t integer;
    double real;
    Shared* shared;
  };

  bool isShared() const { return kind_ >= Kind::Text; }
  [[noreturn]] void refuse(std::string_view expected) const;
  std::int64_t integer() const;
  double number() const;

  // The pointers only choose the overload.
  bool convert(bool*) const;
  Dim convert(Dim*) const;
  Shape convert(Shape*) const;
  std::string convert(std::string*) const { return text(); }
  Config convert(Config*) const { return config(); }
  ConfigValue convert(ConfigValue*) const { return *this; }
  template <std::floating_point T>
  T convert(T*) const {
    return static_cast<T>(number());
  }
  template <std::integral T>
  T convert(T*) const {
    if (!std::in_range<T>(integer())) refuse("an integer that is not too large");
    return static_cast<T>(integer());
  }
  template <class T>
  std::optional<T> convert(std::optional<T>*) const {
    return isNull() ? std::nullopt : std::optional<T>(as<T>());
  }
  template <class T>
  std::vector<T> convert(std::vector<T>*) const {
    std::vector<T> items;
    items.reserve(list().size());
    for (const ConfigValue& item : list()) items.push_back(item.as<T>());
    return items;
  }

  // Two words, since a config may hold a hundred million numbers.
  Kind kind_ = Kind::Null;
  Payload payload_{};
};

struct Config::Entry {
  std::string key;
  ConfigValue value;
};

template <class T>
T Config::get(std::string_view key) const {
  const ConfigValue& value = at(key);
  try {
    return value.as<T>();
  } catch (Error& error) {
    error.addContext(key);
    throw;
  }
}

template <class T>
T Config::get(std::string_view key, T fallback) const {
  const ConfigValue* value = find(key);
  return value == nullptr || value->isNull() ? std::move(fallback) : get<T>(key);
}

}  // namespace lamina
LAMINA_END_PUBLIC
