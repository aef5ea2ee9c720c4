#include <lamina/core/config.hpp>

#include "core/fail.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace lamina {

using detail::fail;

Config::Config() = default;
Config::Config(const Config&) = default;
Config::Config(Config&&) noexcept = default;
Config& Config::operator=(const Config&) = default;
Config& Config::operator=(Config&&) noexcept = default;
Config::~Config() = default;

Config::Config(std::initializer_list<Entry> entries) : Config(std::vector<Entry>(entries)) {}

Config::Config(std::vector<Entry> entries) : entries_(std::move(entries)) {
  std::vector<std::string_view> keys;
  keys.reserve(entries_.size());
  for (const Entry& entry : entries_) keys.emplace_back(entry.key);
  std::ranges::sort(keys);
  if (const auto repeated = std::ranges::adjacent_find(keys); repeated != keys.end()) {
    fail<ValueError>("the key {} is given twice", detail::quote(*repeated));
  }
}

bool Config::empty() const { return entries_.empty(); }
std::size_t Config::size() const { return entries_.size(); }
const Config::Entry* Config::begin() const { return entries_.data(); }
const Config::Entry* Config::end() const { return entries_.data() + entries_.size(); }

const ConfigValue* Config::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  return entry == entries_.end() ? nullptr : &entry->value;
}

const ConfigValue& Config::at(std::string_view key) const {
  const ConfigValue* value = find(key);
  if (value == nullptr) fail<ValueError>("{} is missing", detail::quote(key));
  return *value;
}

void Config::set(std::string_view key, ConfigValue value) {
  if (const auto entry = std::ranges::find(entries_, key, &Entry::key); entry != entries_.end()) {
    entry->value = std::move(value);
  } else {
    entries_.push_back({std::string(key), std::move(value)});
  }
}

void Config::erase(std::string_view key) {
  std::erase_if(entries_, [key](const Entry& entry) { return entry.key == key; });
}

bool operator==(const Config& left, const Config& right) {
  return left.size() == right.size() && std::ranges::all_of(left, [&](const Config::Entry& entry) {
           const ConfigValue* other = right.find(entry.key);
           return other != nullptr && *other == entry.value;
         });
}

ConfigValue::ConfigValue(float value) {
  // By way of the shortest decimal, so that 0.1F is saved as 0.1 and not as 0.10000000149011612.
  const std::string decimal = fmt::to_string(value);
  double widened = value;
  std::from_chars(decimal.data(), decimal.data() + decimal.size(), widened);
  value_ = widened;
}

ConfigValue::ConfigValue(const ConfigValue&) = default;
ConfigValue::ConfigValue(ConfigValue&&) noexcept = default;
ConfigValue& ConfigValue::operator=(const ConfigValue&) = default;
ConfigValue& ConfigValue::operator=(ConfigValue&&) noexcept = default;
ConfigValue::~ConfigValue() = default;

ConfigValue::ConfigValue(Dim size) {
  if (size.isKnown()) value_ = size.value();
}

const std::string& ConfigValue::text() const {
  if (!isText()) refuse("text");
  return std::get<std::string>(value_);
}

const ConfigValue::List& ConfigValue::list() const {
  if (!isList()) refuse("a list");
  return std::get<List>(value_);
}

const Config& ConfigValue::config() const {
  if (!isConfig()) refuse("an object");
  return std::get<Config>(value_);
}

double ConfigValue::number() const {
  if (!isNumber()) refuse("a number");
  return isInteger() ? static_cast<double>(std::get<std::int64_t>(value_)) : std::get<double>(value_);
}

std::int64_t ConfigValue::integer() const {
  if (isInteger()) return std::get<std::int64_t>(value_);
  // Python code that computes a size often leaves it as 32.0.
  if (!isNumber() || std::trunc(number()) != number() || std::abs(number()) > 0x1p53) refuse("an integer");
  return static_cast<std::int64_t>(number());
}

bool ConfigValue::convert(bool* /*unused*/) const {
  if (isBool()) return std::get<bool>(value_);
  if (*this != 0 && *this != 1) refuse("true or false");
  return *this == 1;
}

Dim ConfigValue::convert(Dim* /*unused*/) const { return isNull() ? None : Dim(integer()); }

Shape ConfigValue::convert(Shape* /*unused*/) const {
  Shape shape;
  for (const ConfigValue& size : list()) shape.append(size.as<Dim>());
  return shape;
}

std::string ConfigValue::toString() const {
  if (isNull()) return "None";
  if (isBool()) return as<bool>() ? "True" : "False";
  if (isNumber()) return isInteger() ? fmt::to_string(integer()) : fmt::to_string(number());
  if (isText()) return detail::quote(text());
  std::vector<std::string> items;
  if (isList()) {
    for (const ConfigValue& item : list()) items.push_back(item.toString());
    return fmt::format("[{}]", fmt::join(items, ", "));
  }
  for (const auto& [key, value] : config()) items.push_back(detail::quote(key) + ": " + value.toString());
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

void ConfigValue::refuse(std::string_view expected) const {
  fail<ValueError>("expected {}, but got {:.80}", expected, toString());
}

bool operator==(const ConfigValue& left, const ConfigValue& right) {
  if (left.isNumber() && right.isNumber() && left.isInteger() != right.isInteger()) {
    return left.number() == right.number();
  }
  return left.value_ == right.value_;
}

}  // namespace lamina
