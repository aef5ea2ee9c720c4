#include <lamina/io/inputs.hpp>

#include "data/lines.hpp"
#include "io/json.hpp"

#include <map>

namespace lamina {

using namespace detail;

namespace {

/// Keras' own index of ImageNet has an id and then a name for each class.
std::string labelIn(const ConfigValue& entry) {
  return entry.isList() && !entry.list().empty() ? entry.list().back().text() : entry.text();
}

std::vector<std::string> labelsIn(const ConfigValue& json) {
  std::vector<std::string> labels;
  if (!json.isConfig()) {
    for (const ConfigValue& entry : json.list()) labels.push_back(labelIn(entry));
    return labels;
  }
  std::map<std::string, std::string> byIndex;
  for (const auto& [key, entry] : json.config()) {
    // The `class_indices` of Keras' generators map names to indices.
    byIndex.insert(entry.isInteger() ? std::pair(entry.toString(), key) : std::pair(key, labelIn(entry)));
  }
  while (labels.size() < json.config().size()) {
    const auto found = byIndex.find(std::to_string(labels.size()));
    if (found == byIndex.end()) fail<FormatError>("it has no label for class {}", labels.size());
    labels.push_back(found->second);
  }
  return labels;
}

}  // namespace

std::vector<std::string> loadLabels(const std::filesystem::path& path) {
  const Source source(path);
  // The name decides, as a plain list may well start with "[PAD]".
  return reading(source, [&] {
    return path.extension() == ".json" ? labelsIn(parseJson(source.readAll(maxJsonBytes))) : readLines(source);
  });
}

}  // namespace lamina
