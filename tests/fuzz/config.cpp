#include "harness.hpp"
#include "io/json.hpp"

#include <algorithm>
#include <limits>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed);
// NOLINTEND(readability-identifier-naming)

namespace lamina::fuzz {
namespace {

/// Changes one value of a config, since most changes to its bytes would only break the JSON.
class Mutator {
 public:
  Mutator(const ConfigValue& root, unsigned seed) : random_(seed) {
    collect(root);
    chosen_ = pick(values_);
  }

  ConfigValue rebuild(const ConfigValue& value) {
    if (&value == chosen_) return change(value);
    if (value.isList()) {
      ConfigValue::List items;
      for (const ConfigValue& item : value.list()) items.push_back(rebuild(item));
      return items;
    }
    if (!value.isConfig()) return value;
    Config config;
    for (const auto& [key, item] : value.config()) config.set(key, rebuild(item));
    return config;
  }

 private:
  void collect(const ConfigValue& value) {
    values_.push_back(&value);
    if (value.isList()) std::ranges::for_each(value.list(), [this](const ConfigValue& item) { collect(item); });
    if (value.isConfig()) std::ranges::for_each(value.config(), [this](const auto& entry) { collect(entry.value); });
  }

  template <class Item>
  Item pick(const std::vector<Item>& items) {
    return items[random_() % items.size()];
  }

  ConfigValue change(const ConfigValue& value) {
    using Wide = std::numeric_limits<std::int64_t>;
    using Narrow = std::numeric_limits<std::int32_t>;
    static const ConfigValue::List numbers{
        0,           1,          2, 3, -1, -2, 7, 9, 1000, 1e30, 65536, 1 << 30, 0.5, Narrow::max(), Narrow::min(),
        Wide::max(), Wide::min()};
    static const ConfigValue::List others{nullptr, true, false, "", ConfigValue::List(), Config()};
    if (random_() % 8 == 0) return pick(random_() % 2 == 0 ? others : numbers);
    if (value.isBool()) return !value.as<bool>();
    if (value.isNumber() || value.isNull()) return pick(numbers);
    if (value.isList() && !value.list().empty()) {
      ConfigValue::List items = value.list();
      random_() % 2 == 0 ? items.pop_back() : items.push_back(pick(items));
      return items;
    }
    if (value.isConfig() && !value.config().empty()) {
      Config config = value.config();
      config.erase(value.config().begin()[random_() % config.size()].key);
      return config;
    }
    return *pick(values_);
  }

  std::minstd_rand random_;
  std::vector<const ConfigValue*> values_;
  const ConfigValue* chosen_ = nullptr;
};

}  // namespace
}  // namespace lamina::fuzz

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  using namespace lamina;
  std::string json;
  fuzz::attempt([&] {
    if (seed % 8 == 0) return;
    const ConfigValue root = detail::parseJson({data, size});
    json = detail::writeJson(fuzz::Mutator(root, seed).rebuild(root));
  });
  if (json.empty() || json.size() > room) return LLVMFuzzerMutate(data, size, room);
  std::ranges::copy(json, data);
  return json.size();
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lamina;
  return fuzz::attempt([&] {
    const ModelSummary summary = summarize(std::as_bytes(std::span(data, size)));
    formatTable(summary, {.width = 80, .expand = true});
    formatDot(summary);
    const Model model = modelFromJson({data, size});
    fuzz::attempt([&] { modelToJson(model); });
    fuzz::run(model);
  });
}
