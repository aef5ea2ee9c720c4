// Pairing the arrays in a file with a model's variables. Keras has two layouts, and each goes by position.
#pragma once

#include <lamina/models/model.hpp>

#include "files/hdf5_reader.hpp"
#include "files/hdf5_writer.hpp"
#include "layers/state.hpp"

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace lamina::detail {

/// The order of each model's layers. A loaded config's own order is the one that its weights were saved in.
class LayerOrder {
 public:
  /// Keeps the first of each of the `layers` that is in the model.
  void set(const Model& model, const Layers& layers);
  /// Keras' order, unless another was set.
  Layers of(const Model& model) const;

 private:
  std::unordered_map<std::shared_ptr<LayerState>, Layers> orders_;
};

/// An array in a file, not yet read.
struct StoredArray {
  Hdf5Reader file;
  std::string path;
};

/// New values for a model's variables, to be given to all of them or to none.
class Assignments {
 public:
  /// Pairs a layer's variables with as many arrays. Their shapes are compared before anything is read.
  void add(const Layer& layer, const std::vector<VariablePtr>& variables, const std::vector<StoredArray>& arrays);
  void commit();

 private:
  std::vector<std::pair<VariablePtr, Tensor>> values_;
};

/// The layout of `.h5` models, and of Keras 2's weights files: a group for each layer, listed in attributes of `root`.
void readLegacyWeights(const Hdf5Reader& file, const std::string& root, const Model& model, const LayerOrder& order);
void writeLegacyWeights(Hdf5Writer& file, const std::string& root, const Model& model);

/// The layout of `.keras` and `.weights.h5` files: a tree of groups named after classes, which `shards` divide.
void readWeightTree(const std::vector<Hdf5Reader>& shards, const Model& model, const LayerOrder& order);
void writeWeightTree(Hdf5Writer& file, const Model& model);

}  // namespace lamina::detail
