// The forms in which people keep a model. Each gives an architecture, or weights, or both, from one open file.
#pragma once

#include "containers/tensorflow/saved_model.hpp"
#include "files/hdf5_reader.hpp"

#include <optional>
#include <string>
#include <variant>

namespace lamina::detail {

struct SavedConfig {
  ConfigValue model;
  std::optional<std::string> kerasVersion{};
  std::optional<std::string> trainingJson{};  ///< An `.h5` file keeps the compile settings apart
  std::optional<Archive> files{};             ///< Those beside it, which KerasHub's models need
};

using SavedArchitecture = std::variant<SavedConfig, tf::SavedModel, tf::ServedGraph>;

/// Those of a `.weights.json`.
using WeightShards = std::vector<Hdf5Reader>;
/// Weights that have nothing but names such as "dense/kernel" to tell whose they are.
using NamedArrays = std::vector<StoredArray>;
using SavedWeights = std::variant<Hdf5Reader, Archive, WeightShards, NamedArrays, tf::Checkpoint>;

class Container {
 public:
  /// Tells its form by its content, and unwraps a model that is compressed or pickled.
  static std::shared_ptr<const Container> open(const Source& source);

  virtual ~Container() = default;

  virtual bool holdsArchitecture() const { return true; }
  virtual bool holdsWeights() const { return true; }

  /// By default, these throw FormatError to say that it has none.
  virtual SavedArchitecture architecture() const;
  virtual SavedWeights weights() const;
};

using ContainerPtr = std::shared_ptr<const Container>;

/// The file or the folder that a path means. That may be a checkpoint's prefix, or one of a model's several files.
Source locateModel(const std::filesystem::path& path);

}  // namespace lamina::detail
