#include "io/json.hpp"

#include "core/fail.hpp"
#include "core/memory.hpp"

#include <nlohmann/json.hpp>

#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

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

/// What one pass over the text finds out before it is parsed.
struct Survey {
  explicit Survey(std::string_view text) {
    std::vector<std::size_t> open;
    std::size_t copied = 0;
    bool inString = false;
    for (std::size_t at = 0; at < text.size() && open.size() <= maxJsonDepth; ++at) {
      const char letter = text[at];
      inString = inString != (letter == '"');
      if (inString) {
        at += letter == '\\' ? 1 : 0;
      } else if (letter == '[' || letter == '{') {
        open.push_back(lengths.size());
        lengths.push_back(1);
      } else if (!open.empty() && letter == ',') {
        ++lengths[open.back()];
      } else if (!open.empty() && (letter == ']' || letter == '}')) {
        open.pop_back();
      } else if (const NonFinite* number = nonFiniteAt(text.substr(at))) {
        quoted += fmt::format(R"({}"\u0000{}")", text.substr(copied, at - copied), number->spelling);
        copied = at + number->spelling.size();
        at = copied - 1;
      }
    }
    if (copied != 0) quoted += text.substr(copied);
  }

  static const NonFinite* nonFiniteAt(std::string_view text) {
    if (text[0] != 'N' && text[0] != 'I' && text[0] != '-') return nullptr;
    const auto* found =
        std::ranges::find_if(nonFinite, [text](const NonFinite& number) { return text.starts_with(number.spelling); });
    return found != nonFinite.end() ? found : nullptr;
  }

  /// Of the lists and objects, as they open. Growing a long list step by step would take twice its memory.
  std::vector<std::uint32_t> lengths;

  /// The parser knows no NaN or infinity, so they pass through it as strings that start with a NUL. Empty without any.
  std::string quoted;
};

class ValueBuilder final : public Json::json_sax_t {
 public:
  explicit ValueBuilder(std::span<const std::uint32_t> lengths) : lengths_(lengths) {}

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
    const std::uint32_t length = opened_ < lengths_.size() ? lengths_[opened_++] : 0;
    if (length > 1) isObject ? open_.back().entries.reserve(length) : open_.back().items.reserve(length);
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

  std::span<const std::uint32_t> lengths_;
  std::size_t opened_ = 0;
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
  const Survey survey(text);
  const auto values =
      std::reduce(survey.lengths.begin(), survey.lengths.end(), std::int64_t{0}, std::plus<std::int64_t>());
  checkMemoryBudget(values * std::int64_t{sizeof(ConfigValue)}, "the JSON");
  ValueBuilder builder(survey.lengths);
  Json::sax_parse(survey.quoted.empty() ? text : survey.quoted, &builder);
  return builder.take();
}

std::string writeJson(const ConfigValue& value) {
  std::string json;
  append(value, json);
  return json;
}

}  // namespace lamina::detail
