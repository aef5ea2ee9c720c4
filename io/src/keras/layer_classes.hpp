// Which class a saved object is of. A name alone does not tell: someone's own Python class may be called "Dense".
#pragma once

#include <lamina/io/load.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

bool isModelClass(const Config& object);

/// The built-in class that it is of, if any.
std::optional<std::string> builtInClassOf(const Config& object);

/// Null if none of the classes is its own.
const CustomLayer* findCustomClass(const Config& object, const std::vector<CustomLayer>& classes);

/// The keys by which Keras finds a layer's class: "module", "class_name" and "registered_name".
Config classKeysOf(const Layer& layer);

/// Gathers the layers that cannot be loaded, to tell of them all at once.
class UnknownClasses {
 public:
  void add(const Config& object);
  std::size_t count() const { return count_; }
  bool empty() const { return count_ == 0; }
  /// Throws FormatError, unless there are none.
  void report() const;

 private:
  std::size_t count_ = 0;
  std::map<std::string, std::vector<std::string>> layerNames_;  // by class
};

}  // namespace lamina::detail
