#pragma once

#include <lamina/io/load.hpp>

#include "models/layer_paths.hpp"

#include <array>
#include <map>
#include <string>
#include <vector>

namespace lamina::detail {

/// The layers in a saved model at any depth, with those inside wrappers.
struct SavedLayers {
  /// Of the options that hold other layers.
  static constexpr std::array<std::string_view, 5> innerKeys{"layers", "layer", "backward_layer", "cells", "cell"};

  static bool isLayer(const ConfigValue& value) {
    return value.isConfig() && value.config().contains("class_name") && value.config().contains("config");
  }

  explicit SavedLayers(const Config& model);

  /// The positions of those with that path or name or, if there are none, of that class or Python function.
  std::vector<std::size_t> findAll(std::string_view wanted) const;
  bool hasNamed(std::string_view wanted) const;

  std::vector<LayerPath> paths;
  std::vector<const Config*> objects;

 private:
  void addInside(const Config& object, const std::string& path);
  void add(const ConfigValue& value, const std::string& outer);
};

/// Which of a saved model's layers give way to others.
class Replacements {
 public:
  /// Throws ValueError unless each name means one layer, or a class or a function.
  Replacements(const Config& model, const std::vector<Replacement>& wanted);

  bool has(const std::string& path) const { return byPath_.contains(path); }
  /// A new layer for the one at that path, or null.
  LayerPtr makeFor(const std::string& path) const;

 private:
  std::map<std::string, LayerPtr> byPath_;
};

}  // namespace lamina::detail
