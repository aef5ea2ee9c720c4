// Finding the config in each of Keras' containers.
#pragma once

#include "files/archive.hpp"

#include <optional>
#include <string>

namespace lamina::detail {

struct SavedConfig {
  std::string json;
  std::optional<std::string> kerasVersion{};
  std::optional<std::string> trainingJson{};  ///< An `.h5` file keeps the compile settings apart
};

SavedConfig readSavedConfig(const Source& source);

/// Refuses a SavedModel by name.
Archive openArchive(const Source& source);

}  // namespace lamina::detail
