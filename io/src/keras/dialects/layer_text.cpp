// A built-in layer from a line of text.
#include <lamina/io/load.hpp>

#include "core/decimals.hpp"
#include "core/fail.hpp"
#include "core/spelling.hpp"
#include "io/json.hpp"
#include "io/literal.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "layers/registry.hpp"
#include "layers/state.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace lamina {

using namespace detail;

namespace {

/// Reads a call as Python has it, into the form in which Keras would save it. Nothing is evaluated but `a / b`.
class CallParser {
 public:
  explicit CallParser(std::string_view text) : rest_(text) {}

  ConfigValue parse() {
    ConfigValue result = value(0);
    if (peek() != '\0' || !rest_.empty()) refuse("the end");
    return result;
  }

 private:
  static constexpr int maxDepth = 32;

  ConfigValue value(int depth) {
    if (depth > maxDepth) fail<ValueError>("it is nested more than {} deep", maxDepth);
    if (take('(')) return items(')', depth);
    if (take('[')) return items(']', depth);
    if (peek() == '\'' || peek() == '"') return quoted();
    if (std::string_view("-.0123456789").find(peek()) != std::string_view::npos) return quotient();
    const std::string name = word("a value");
    if (take('(')) return Config{{"class_name", name}, {"config", keywords(depth)}};
    if (name == "True" || name == "true") return true;
    if (name == "False" || name == "false") return false;
    return name == "None" || name == "null" ? ConfigValue() : name;
  }

  ConfigValue::List items(char closing, int depth) {
    ConfigValue::List list;
    while (!take(closing)) {
      list.push_back(value(depth + 1));
      if (!take(',') && peek() != closing) refuse(fmt::format("',' or '{}'", closing));
    }
    return list;
  }

  Config keywords(int depth) {
    constexpr std::string_view byName = "an option by its name, as in Rescaling(scale=1/255),";
    std::vector<Config::Entry> entries;
    while (!take(')')) {
      std::string key = word(byName);
      if (!take('=')) refuse(byName);
      entries.push_back({std::move(key), value(depth + 1)});
      if (!take(',') && peek() != ')') refuse("',' or ')'");
    }
    return Config(std::move(entries));
  }

  std::string quoted() {
    const std::size_t end = rest_.find(rest_[0], 1);
    if (end == std::string_view::npos) refuse("a string that ends");
    return std::string(consume(end + 1).substr(1, end - 1));
  }

  ConfigValue quotient() {
    ConfigValue dividend = number();
    if (!take('/')) return dividend;
    const double result = dividend.as<double>() / number().as<double>();
    if (!std::isfinite(result)) throw ValueError("it divides by zero");
    return result;
  }

  ConfigValue number() {
    peek();
    double real = 0;
    std::int64_t integer = 0;
    const auto [end, error] = readDecimal(rest_, real);
    if (error != std::errc()) refuse("a number");
    const auto whole = std::from_chars(rest_.data(), rest_.data() + rest_.size(), integer);
    consume(end - rest_.data());
    return whole.ec == std::errc() && whole.ptr == end ? ConfigValue(integer) : ConfigValue(real);
  }

  std::string word(std::string_view expected) {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (letters.find(peek()) >= letters.find('0')) refuse(expected);
    return std::string(consume(rest_.find_first_not_of(letters)));
  }

  std::string_view consume(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// Skips blanks. 0 at the end.
  char peek() {
    consume(rest_.find_first_not_of(" \t\r\n"));
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool take(char symbol) { return peek() == symbol && !consume(1).empty(); }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail<ValueError>("expected {} at {}", expected, rest_.empty() ? "the end" : quote(rest_));
  }

  std::string_view rest_;
};

/// In text that a person typed, an unknown option is a misspelling even if it is false.
LayerPtr makeLayer(const ConfigValue& saved, bool isTyped) {
  const Config& object = saved.config();
  const auto className = object.get<std::string>("class_name");
  if (!isBuiltInClass(className)) {
    fail<ValueError>("there is no built-in layer {}{}", quote(className), didYouMean(className, builtInClassNames()));
  }
  const Dialect dialect(std::string(Dialect::written), object, false);
  const CanonicalLayer canonical = canonicalLayer(className, object.get<Config>("config", {}), dialect);
  const auto makeInner = [&](const ConfigValue& inner) { return makeLayer(inner, isTyped); };
  LayerPtr layer = makeBuiltIn(className, canonical.options, makeInner);
  checkOptionsAreKnown(canonical.options, configOf(*layer, [](const Layer&) { return ConfigValue(); }), isTyped);
  LayerAccess::state(*layer).name = canonical.name;
  LayerAccess::state(*layer).trainable = canonical.trainable;
  return layer;
}

}  // namespace

ConfigValue detail::parseLiteral(std::string_view text) { return CallParser(text).parse(); }

LayerPtr parseLayer(std::string_view text) {
  const bool isJson = text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size())).starts_with('{');
  try {
    ConfigValue saved = isJson ? parseJson(text) : CallParser(text).parse();
    if (saved.isText()) saved = Config{{"class_name", saved}, {"config", Config()}};
    return makeLayer(saved, !isJson);
  } catch (const Error& error) {
    fail<ValueError>("the layer {}: {}", quote(text), error.what());
  }
}

}  // namespace lamina
