#include <lamina/core/config.hpp>

#include "core/decimals.hpp"
#include "core/fail.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <variant>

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

struct ConfigValue::Shared {
  std::variant<std::string, List, Config> content;
  std::atomic<std::size_t> owners = 1;
};

ConfigValue::ConfigValue(float value) : ConfigValue(static_cast<double>(value)) {
  // By way of the shortest decimal, so that 0.1F is saved as 0.1 and not as 0.10000000149011612.
  detail::readDecimal(fmt::to_string(value), payload_.real);
}

ConfigValue::ConfigValue(std::string text) : kind_(Kind::Text), payload_{.shared = new Shared{std::move(text)}} {}
ConfigValue::ConfigValue(List list) : kind_(Kind::Sequence), payload_{.shared = new Shared{std::move(list)}} {}
ConfigValue::ConfigValue(Config config) : kind_(Kind::Object), payload_{.shared = new Shared{std::move(config)}} {}
ConfigValue::ConfigValue(Dim size) : ConfigValue(size.isKnown() ? ConfigValue(size.value()) : ConfigValue()) {}

ConfigValue::ConfigValue(const ConfigValue& other) : kind_(other.kind_), payload_(other.payload_) {
  if (isShared()) ++payload_.shared->owners;
}

ConfigValue::ConfigValue(ConfigValue&& other) noexcept
    : kind_(std::exchange(other.kind_, Kind::Null)), payload_(other.payload_) {}

ConfigValue& ConfigValue::operator=(const ConfigValue& other) { return *this = ConfigValue(other); }

ConfigValue& ConfigValue::operator=(ConfigValue&& other) noexcept {
  ConfigValue taken(std::move(other));
  std::swap(kind_, taken.kind_);
  std::swap(payload_, taken.payload_);
  return *this;
}

ConfigValue::~ConfigValue() {
  if (isShared() && --payload_.shared->owners == 0) delete payload_.shared;
}

const std::string& ConfigValue::text() const {
  if (!isText()) refuse("text");
  return std::get<std::string>(payload_.shared->content);
}

const ConfigValue::List& ConfigValue::list() const {
  if (!isList()) refuse("a list");
  return std::get<List>(payload_.shared->content);
}

const Config& ConfigValue::config() const {
  if (!isConfig()) refuse("an object");
  return std::get<Config>(payload_.shared->content);
}

double ConfigValue::number() const {
  if (!isNumber()) refuse("a number");
  return isInteger() ? static_cast<double>(payload_.integer) : payload_.real;
}

std::int64_t ConfigValue::integer() const {
  if (isInteger()) return payload_.integer;
  // Python code that computes a size often leaves it as 32.0.
  if (!isNumber() || std::trunc(number()) != number() || std::abs(number()) > 0x1p53) refuse("an integer");
  return static_cast<std::int64_t>(number());
}

bool ConfigValue::convert(bool* /*unused*/) const {
  if (isBool()) return payload_.integer != 0;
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
  constexpr std::size_t mostItems = 1000;
  if (isList() && list().size() > mostItems)
    fail<ValueError>("expected {}, but got a list of {}", expected, list().size());
  fail<ValueError>("expected {}, but got {:.80}", expected, toString());
}

bool operator==(const ConfigValue& left, const ConfigValue& right) {
  if (left.isNumber() && right.isNumber() && !(left.isInteger() && right.isInteger())) {
    return left.number() == right.number();
  }
  if (left.kind_ != right.kind_) return false;
  return left.isShared() ? left.payload_.shared->content == right.payload_.shared->content
                         : left.isNull() || left.payload_.integer == right.payload_.integer;
}

}  // namespace lamina
