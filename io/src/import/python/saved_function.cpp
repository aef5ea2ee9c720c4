#include "import/python/saved_function.hpp"

#include "files/base64.hpp"
#include "import/python/marshal.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/structure.hpp"
#include "layers/tensor_config.hpp"

#include <utf8.h>

namespace lamina::detail::python {
namespace {

/// Up to Keras 2.1.1, each byte is a character, unless six of them happened to spell one.
std::string fromRawEscapes(const std::string& text) {
  if (!utf8::is_valid(text)) throw FormatError("its code is damaged");
  std::string bytes;
  for (const char32_t letter : utf8::utf8to32(text)) {
    bytes += letter < 256 ? std::string(1, static_cast<char>(letter)) : fmt::format("\\u{:04x}", std::uint32_t{letter});
  }
  return bytes;
}

/// The code, the defaults and the closure.
ConfigValue::List partsOf(const ConfigValue& saved) {
  const ConfigValue& plain = tupleItems(saved) != nullptr ? *tupleItems(saved) : saved;
  if (plain.isConfig()) {
    const Config& named = plain.config().at("config").config();
    return {named.at("code"), named.get<ConfigValue>("defaults", {}), named.get<ConfigValue>("closure", {})};
  }
  ConfigValue::List parts = plain.isList() ? plain.list() : ConfigValue::List(1, plain);
  parts.resize(3);
  return parts;
}

}  // namespace

bool holdsCode(const Config& options, const std::string& key) {
  const auto saved = options.get<ConfigValue>(key, {});
  const bool isTagged = saved.isConfig() && saved.config().get<ConfigValue>("class_name", {}) == "__lambda__";
  return isTagged || (!saved.isNull() && options.get<ConfigValue>(key + "_type", {}) == "lambda");
}

const Closure& readFunction(const ConfigValue& saved, Heap& heap) {
  const ConfigValue::List parts = partsOf(saved);
  const std::optional<std::string> decoded = fromBase64(parts[0].text());
  Closure function{&unmarshal(decoded ? *decoded : fromRawEscapes(parts[0].text()), heap)};
  if (!parts[1].isNull()) function.defaults = heap.itemsOf(readValue(parts[1], heap));
  for (const Object& value : parts[2].isNull() ? Objects() : heap.itemsOf(readValue(parts[2], heap))) {
    function.cells.emplace_back(heap.make(Cell{value}));
  }
  return *heap.make(std::move(function));
}

Object readValue(const ConfigValue& saved, Heap& heap) {
  if (saved.isNull()) return {};
  if (saved.isBool()) return saved.as<bool>();
  if (saved.isInteger()) return saved.as<std::int64_t>();
  if (saved.isNumber()) return saved.as<double>();
  if (saved.isText()) return heap.text(saved.text());
  if (const ConfigValue* items = saved.isList() ? &saved : tupleItems(saved)) {
    heap.spend(items->list().size());
    Objects values;
    for (const ConfigValue& item : items->list()) values.push_back(readValue(item, heap));
    return saved.isList() ? heap.list(std::move(values)) : heap.tuple(std::move(values));
  }
  const Config& object = saved.config();
  const bool isOldArray = object.get<ConfigValue>("type", {}) == "ndarray";
  if (const std::optional<Tensor> array = isOldArray ? tensorFromConfig(object.at("value")) : asConstant(saved)) {
    return heap.array(*array, "array" + array->shape().toString());
  }
  return heap.make(readDict(object, heap));
}

Dict readDict(const Config& saved, Heap& heap) {
  Dict dict;
  heap.spend(saved.size());
  for (const auto& [key, value] : saved) dict.emplace(key, readValue(value, heap));
  return dict;
}

}  // namespace lamina::detail::python
