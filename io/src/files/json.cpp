#include "io/json.hpp"

#include "core/fail.hpp"

#include <nlohmann/json.hpp>

#include <array>
#include <cmath>
#include <limits>

namespace lamina::detail {
namespace {

using Json = nlohmann::json;

struct NonFinite {
  std::string_view spelling;
  double value;
};

constexpr std::array<NonFinite, 3> nonFinite{{{"NaN", std::numeric_limits<double>::quiet_NaN()},
                                              {"Infinity", std::numeric_limits<double>::infinity()},
                                              {"-Infinity", -std::numeric_limits<double>::infinity()}}};

/// The parser knows no such numbers, so they pass through it as strings that start with a NUL.
std::string quoteNonFinite(std::string_view text) {
  std::string quoted;
  quoted.reserve(text.size());
  bool inString = false;
  while (!text.empty()) {
    const auto* number =
        inString ? nonFinite.end() : std::ranges::find_if(nonFinite, [text](const NonFinite& candidate) {
          return text.starts_with(candidate.spelling);
        });
    if (number != nonFinite.end()) {
      quoted += fmt::format(R"("\u0000{}")", number->spelling);
      text.remove_prefix(number->spelling.size());
      continue;
    }
    const std::string_view next = text.substr(0, inString && text[0] == '\\' ? 2 : 1);
    inString = inString != (next == "\"");
    quoted += next;
    text.remove_prefix(next.size());
  }
  return quoted;
}

class ValueBuilder final : public Json::json_sax_t {
 public:
  ConfigValue take() { return std::move(result_); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override {
    return std::in_range<std::int64_t>(value) ? add(value) : add(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }

  bool string(std::string& text) override {
    for (const auto& [spelling, value] : nonFinite) {
      if (text.starts_with('\0') && std::string_view(text).substr(1) == spelling) return add(value);
    }
    return add(std::move(text));
  }

  bool start_array(std::size_t /*size*/) override { return open(false); }
  bool start_object(std::size_t /*size*/) override { return open(true); }
  bool key(std::string& name) override {
    open_.back().entries.push_back({std::move(name), {}});
    return true;
  }
  bool end_array() override { return add(close().items); }
  bool end_object() override { return add(Config(close().entries)); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();
    fail<FormatError>("the JSON is damaged or incomplete: {}", printable(message.substr(message.find(' ') + 1, 200)));
  }

 private:
  struct Container {
    bool isObject;
    ConfigValue::List items{};
    std::vector<Config::Entry> entries{};
  };

  bool open(bool isObject) {
    if (open_.size() == maxJsonDepth) fail<FormatError>("the JSON is nested more than {} deep", maxJsonDepth);
    open_.push_back({isObject});
    return true;
  }

  Container close() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  bool add(ConfigValue value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().isObject) {
      open_.back().entries.back().value = std::move(value);
    } else {
      open_.back().items.push_back(std::move(value));
    }
    return true;
  }

  std::vector<Container> open_;
  ConfigValue result_;
};

std::string writeText(const std::string& text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string writeReal(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return Json(number).dump();
}

void append(const ConfigValue& value, std::string& json) {
  std::string_view separator;
  if (value.isList()) {
    json += '[';
    for (const ConfigValue& item : value.list()) append(item, json += std::exchange(separator, ", "));
    json += ']';
  } else if (value.isConfig()) {
    json += '{';
    for (const auto& [key, item] : value.config()) {
      append(item, (json += std::exchange(separator, ", ")) += writeText(key) + ": ");
    }
    json += '}';
  } else if (value.isText()) {
    json += writeText(value.text());
  } else if (value.isNumber()) {
    json += value.isInteger() ? value.toString() : writeReal(value.as<double>());
  } else {
    json += value.isNull() ? "null" : value.as<bool>() ? "true" : "false";
  }
}

}  // namespace

ConfigValue parseJson(std::string_view text) {
  if (std::ssize(text) > maxJsonBytes) fail<FormatError>("the JSON is over the limit of {} bytes", maxJsonBytes);
  ValueBuilder builder;
  Json::sax_parse(quoteNonFinite(text), &builder);
  return builder.take();
}

std::string writeJson(const ConfigValue& value) {
  std::string json;
  append(value, json);
  return json;
}

}  // namespace lamina::detail
