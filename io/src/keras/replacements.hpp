#pragma once

#include <lamina/io/load.hpp>

#include "models/layer_paths.hpp"

#include <map>
#include <string>
#include <vector>

namespace lamina::detail {

/// The layers in a saved model at any depth, with those inside wrappers.
struct SavedLayers {
  explicit SavedLayers(const Config& model);

  std::vector<LayerPath> paths;
  std::vector<const Config*> objects;

 private:
  void addInside(const Config& object, const std::string& path);
  void add(const ConfigValue& value, const std::string& outer);
};

/// Which of a saved model's layers give way to others.
class Replacements {
 public:
  /// Throws ValueError unless each name means one layer.
  Replacements(const Config& model, const std::vector<Replacement>& wanted);

  bool has(const std::string& path) const { return byPath_.contains(path); }
  /// A new layer for the one at that path, or null.
  LayerPtr makeFor(const std::string& path) const;

 private:
  std::map<std::string, LayerPtr> byPath_;
};

}  // namespace lamina::detail
