#include <lamina/io/inputs.hpp>

#include "data/lines.hpp"
#include "io/file_names.hpp"
#include "io/json.hpp"

#include <algorithm>
#include <map>

namespace lamina {

using namespace detail;

namespace {

/// Keras' own index of ImageNet has an id and then a name for each class.
std::string labelIn(const ConfigValue& entry) {
  return entry.isList() && !entry.list().empty() ? entry.list().back().text() : entry.text();
}

bool isIndex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
}

std::vector<std::string> labelsIn(const ConfigValue& json) {
  std::vector<std::string> labels;
  if (!json.isConfig()) {
    for (const ConfigValue& entry : json.list()) labels.push_back(labelIn(entry));
    return labels;
  }
  std::map<std::string, std::string> byIndex;
  const bool keysAreIndices = std::ranges::all_of(json.config(), isIndex, &Config::Entry::key);
  for (const auto& [key, entry] : json.config()) {
    // The `class_indices` of Keras' generators map names to indices, which some programs save as text.
    if (entry.isInteger() || (entry.isText() && !keysAreIndices && isIndex(entry.text()))) {
      byIndex.emplace(entry.isText() ? entry.text() : entry.toString(), key);
    } else {
      byIndex.emplace(key, labelIn(entry));
    }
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
  const bool isJson = hasExtension(path, {".json"});
  return reading(source,
                 [&] { return isJson ? labelsIn(parseJson(source.readAll(maxJsonBytes))) : readLines(source); });
}

}  // namespace lamina
