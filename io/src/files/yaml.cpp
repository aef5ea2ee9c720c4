#include "files/yaml.hpp"

#include "core/fail.hpp"
#include "io/json.hpp"

#include <yaml.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>

namespace lamina::detail {
namespace {

/// Of the values and the bytes that aliases repeat.
constexpr std::size_t mostRepeated = std::size_t{1} << 24U;

std::string textOf(const yaml_char_t* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

/// PyYAML quotes any text that could be taken for one of these.
ConfigValue plainScalar(const std::string& text) {
  static const Config words{{"null", nullptr}, {"~", nullptr}, {"", nullptr},      {"true", true},
                            {"yes", true},     {"on", true},   {"false", false},   {"no", false},
                            {"off", false},    {".nan", NAN},  {".inf", INFINITY}, {"-.inf", -INFINITY}};
  std::string lowered = text.substr(0, 6);
  std::ranges::transform(lowered, lowered.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (const ConfigValue* word = words.find(lowered)) return *word;
  const bool isWhole = text.find_first_not_of("-0123456789") == std::string::npos;
  if (!isWhole &&
      (text.find('.') == std::string::npos || text.find_first_not_of("+-.e0123456789") != std::string::npos))
    return text;
  try {
    return parseJson(text);
  } catch (const FormatError&) {
    return text;  // such as a version
  }
}

ConfigValue withTagApplied(std::string_view tag, ConfigValue value) {
  constexpr std::array plainTags{"",    "str",  "int",        "float",       "bool",           "seq",
                                 "map", "null", "python/str", "python/long", "python/unicode", "python/tuple"};
  constexpr std::string_view standard = "tag:yaml.org,2002:";
  if (tag.starts_with(standard)) tag.remove_prefix(standard.size());
  if (std::ranges::count(plainTags, tag) != 0) return value;
  const bool isWrapper = tag.ends_with("Wrapper") || tag.ends_with("SharedObjectConfig");
  if (isWrapper && tag.starts_with("python/object/apply:tensorflow.") && value.isList() && value.list().size() == 1)
    return value.list()[0];
  for (const std::string_view key : {"dictitems", "listitems"}) {
    if (isWrapper && tag.find(":tensorflow.") != std::string_view::npos && value.isConfig() &&
        value.config().contains(key))
      return value.config().at(key);
  }
  fail<FormatError>("the YAML tag {} stands for Python code, which lamina does not run", quote(tag));
}

class YamlReader {
 public:
  explicit YamlReader(std::string_view text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  ConfigValue read() {
    next();
    if (next() != YAML_DOCUMENT_START_EVENT) throw FormatError("the YAML has no document");
    next();
    ConfigValue value = readNode(1).value;
    next();
    if (next() != YAML_STREAM_END_EVENT) throw FormatError("the YAML has more than one document");
    return value;
  }

 private:
  struct Node {
    ConfigValue value;
    std::size_t size = 1;
    std::size_t height = 1;
  };

  yaml_event_type_t next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) {
      fail<FormatError>("the YAML is damaged in line {}: {}", parser_.problem_mark.line + 1,
                        parser_.problem != nullptr ? parser_.problem : "it is too large");
    }
    return event_.type;
  }

  static void checkDepth(std::size_t depth) {
    if (depth > maxJsonDepth) fail<FormatError>("the YAML is nested more than {} deep", maxJsonDepth);
  }

  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): libyaml's events are unions
  Node readNode(std::size_t depth) {
    checkDepth(depth);
    if (event_.type == YAML_ALIAS_EVENT) return repeat(textOf(event_.data.alias.anchor), depth);
    const auto& data = event_.data;
    const auto labelsOf = [](const auto& start) { return std::pair(textOf(start.anchor), textOf(start.tag)); };
    const bool isScalar = event_.type == YAML_SCALAR_EVENT;
    const bool isList = event_.type == YAML_SEQUENCE_START_EVENT;
    const auto [anchor, tag] = isScalar ? labelsOf(data.scalar)
                               : isList ? labelsOf(data.sequence_start)
                                        : labelsOf(data.mapping_start);
    Node node;
    if (isScalar) {
      const std::string text(reinterpret_cast<const char*>(data.scalar.value), data.scalar.length);
      const bool isText =
          tag.empty() ? data.scalar.style != YAML_PLAIN_SCALAR_STYLE : tag.ends_with("str") || tag.ends_with("unicode");
      node = {isText ? text : plainScalar(text), 1 + text.size()};
    } else {
      node = readCollection(isList, depth);
    }
    node.value = withTagApplied(tag, node.value);
    if (!anchor.empty()) anchors_[anchor] = node;
    return node;
  }
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)

  Node readCollection(bool isList, std::size_t depth) {
    Node node;
    ConfigValue::List items;
    while (next() != (isList ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT)) {
      const Node item = readNode(depth + 1);
      items.push_back(item.value);
      node.size += item.size;
      node.height = std::max(node.height, item.height + 1);
    }
    std::map<std::string, ConfigValue> latest;  // as in PyYAML, which reads a dump that was appended to another
    for (std::size_t key = 0; !isList && key + 1 < items.size(); key += 2)
      latest[items[key].isText() ? items[key].text() : items[key].toString()] = items[key + 1];
    std::vector<Config::Entry> entries;
    entries.reserve(latest.size());
    for (const auto& [key, value] : latest) entries.push_back({key, value});
    node.value = isList ? ConfigValue(std::move(items)) : Config(std::move(entries));
    return node;
  }

  Node repeat(const std::string& anchor, std::size_t depth) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail<FormatError>("the YAML alias {} has no anchor before it", quote(anchor));
    repeated_ += found->second.size;
    if (repeated_ > mostRepeated) fail<FormatError>("the YAML's aliases repeat more than {} bytes", mostRepeated);
    checkDepth(depth + found->second.height - 1);
    return found->second;
  }

  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Node> anchors_;
  std::size_t repeated_ = 0;
};

}  // namespace

ConfigValue parseYaml(std::string_view text) { return YamlReader(text).read(); }

}  // namespace lamina::detail
