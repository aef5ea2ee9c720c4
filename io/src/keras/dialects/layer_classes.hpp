// Which class a saved object is of. A name alone does not tell: someone's own Python class may be called "Dense".
#pragma once

#include <lamina/io/load.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

bool isModelClass(const Config& object);

/// Keras 2's `.h5` files put the package that a class was registered in before its name: "Custom>Gain".
std::string withoutPackage(const std::string& className);

/// The built-in class that it is of, if any.
std::optional<std::string> builtInClassOf(const Config& object);

/// Null if none of the classes is its own.
const CustomLayer* findCustomClass(const Config& object, const std::vector<CustomLayer>& classes);

/// The keys by which Keras finds a layer's class: "module", "class_name" and "registered_name".
Config classKeysOf(const Layer& layer);

/// An option that was ignored would make a model that is silently wrong. Null is harmless, and so by default is false.
void checkOptionsAreKnown(const Config& saved, const Config& understood, bool refusesFalse = false);

inline constexpr std::string_view howToReplace =
    "Where their Python code is at hand, `model.export(FOLDER)` writes a trace of it, which lamina runs. If a built-in "
    "layer does the same, put it in its place: for x / 255, that is --replace 'NAME=Rescaling(scale=1/255)', with the "
    "name of a layer, a class or a function. From C++, give a Lambda or a layer of your own: see `replacements` and "
    "`customLayers` in LoadOptions.";

/// Gathers the layers that cannot be loaded, to tell of them all at once.
class UnknownClasses {
 public:
  void add(const Config& object);
  std::size_t count() const { return count_; }
  bool empty() const { return count_ == 0; }
  /// Throws FormatError, unless there are none.
  void report() const;
  /// Why the layer of that name cannot run: it is one of them, or has one inside it.
  std::string explain(const std::string& name) const;

 private:
  std::size_t count_ = 0;
  std::map<std::string, std::vector<std::string>> layerNames_;  // by class
};

}  // namespace lamina::detail
