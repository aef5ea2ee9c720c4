#pragma once

#include <lamina/io/load.hpp>

#include "containers/container.hpp"
#include "keras/dialects/dialect.hpp"

#include <string>

namespace lamina::detail {

/// A model's config as a class name and its options, in the form of Keras 2 or 3.
struct ModelDescription {
  Config object;
  Dialect dialect;
  std::string savedBy;  ///< Such as "Keras 2.2.4"
  std::optional<std::string> trainingJson{};
  bool isTraced = false;  ///< As a whole
  std::string remark{};   ///< What a reader of its summary should know
  std::optional<Archive> files{};
};

ModelDescription parseDescription(const SavedConfig& config, std::optional<Backend> backend);

/// The layers in a model's "config", which for Sequential was once just their list.
const ConfigValue::List& layersOf(const ConfigValue& config);

/// The name in a saved object's "config", or "".
std::string nameOf(const Config& object);

}  // namespace lamina::detail
