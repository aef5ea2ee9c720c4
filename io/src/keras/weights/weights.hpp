// Pairing the arrays in a file with a model's variables. Keras has two layouts, and each goes by position.
// TensorFlow has one that goes by attributes, and TensorFlow.js one that goes by names.
#pragma once

#include <lamina/io/load.hpp>

#include "containers/container.hpp"
#include "files/hdf5_writer.hpp"
#include "layers/state.hpp"
#include "layers/vocabulary.hpp"

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace lamina::detail {

/// What a config said of its layers that decides where their weights are, and that the loaded ones no longer show.
class SavedTraits {
 public:
  /// A layer that replaces another finds its weights under that one's class.
  void setClass(const Layer& layer, std::string className);
  std::string classOf(const Layer& layer) const;

  /// Its own flag, before that of a frozen model around it took over.
  void setTrainable(const Layer& layer, bool trainable);
  bool isTrainable(const Layer& layer) const;

 private:
  std::unordered_map<std::shared_ptr<LayerState>, std::string> classes_;
  std::unordered_map<std::shared_ptr<LayerState>, bool> trainable_;
};

/// How much of a model a file may leave as it is.
struct Leniency {
  bool byName = false;
  bool skipsMismatch = false;
  std::unordered_map<VariablePtr, std::string> reasons{};  ///< For those that did not fit
};

/// New values for a model's variables, to be given to all of them or to none.
class Assignments {
 public:
  explicit Assignments(Leniency& leniency) : leniency_(&leniency) {}

  const Leniency& leniency() const { return *leniency_; }

  /// If the counts differ, it throws FormatError or skips the layer.
  [[nodiscard]] bool acceptsCount(const Layer& layer, std::size_t needed, std::size_t stored);
  /// Compares the shapes before it reads the array, unless that was `converted` already.
  void add(const Layer& layer, const VariablePtr& variable, const StoredArray& array,
           const std::optional<Tensor>& converted = {});
  void add(const VariablePtr& variable, const Tensor& value) { variable->assign(value, change_); }
  void add(const Vocabulary& vocabulary, Vocabulary::Contents contents) {
    vocabulary.assign(std::move(contents), change_);
  }

  Change take() && { return std::move(change_); }

 private:
  void refuse(const std::vector<VariablePtr>& variables, const std::string& reason);

  Leniency* leniency_;
  Change change_;
};

/// Who ordered the weights of a nested model in the legacy layout. Each goes by what is frozen, in its own way.
enum class Orderer : std::uint8_t { Other, TfKeras, Keras3, Lamina };

/// What decides the form of the arrays in the legacy layout.
struct Conventions {
  bool isKeras1 = false;
  bool isTheano = false;
  bool storesDeviations = false;  ///< Only a config can tell this
  Orderer orderer = Orderer::Other;
  bool sharesNames = false;  ///< With the model, whose config is in the same file
};

/// The group that lists the layers, if the file has the legacy layout.
std::optional<std::string> legacyRootOf(const Hdf5Reader& file);
/// As far as the file shows them.
Conventions conventionsOf(const Hdf5Reader& file, const std::string& root);

/// The layout of `.h5` models, and of Keras 2's weights files: a group for each layer, listed in attributes of `root`.
Change readLegacyWeights(const Hdf5Reader& file, const std::string& root, const Model& model, const SavedTraits& traits,
                         const Conventions& conventions, Leniency& leniency);
/// Each with its layer's name.
std::vector<std::pair<std::string, StoredArray>> listLegacyWeights(const Hdf5Reader& file, const std::string& root);
void writeLegacyWeights(Hdf5Writer& file, const std::string& root, const Model& model);

/// The layout of `.keras` and `.weights.h5` files: a tree of groups named after classes, which `shards` divide. The
/// `archive`, if there is one, has the vocabularies in a tree of the same form.
Change readWeightTree(const std::vector<Hdf5Reader>& shards, const Archive* archive, const Model& model,
                      const SavedTraits& traits, Leniency& leniency);
/// The same, from one tree for a backbone and another for the rest of its task.
Change readPresetWeights(const Archive& preset, const Model& model, bool hasNewHead, Leniency& leniency);
void writeWeightTree(Hdf5Writer& file, const Model& model);

/// The layout of a checkpoint, in which each object has its attributes. The model may be one of them.
Change readObjectWeights(const tf::Checkpoint& checkpoint, const Model& model, Leniency& leniency);

Change readNamedWeights(const NamedArrays& arrays, const Model& model, Leniency& leniency);

}  // namespace lamina::detail
