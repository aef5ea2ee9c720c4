// The files that TensorFlow writes.
#include "containers/formats.hpp"

namespace lamina::detail {
namespace {

SavedWeights byObjectOrName(const tf::Checkpoint& checkpoint) {
  return checkpoint.objects().size() != 0 ? SavedWeights(checkpoint) : checkpoint.arrays();
}

NamedArrays constantsOf(const tf::GraphDef& graph) {
  NamedArrays arrays;
  for (const tf::NodeDef& node : graph.nodes) {
    if (node.value) arrays.push_back(*node.value);
  }
  return arrays;
}

class SavedModelFolder final : public Container {
 public:
  SavedModelFolder(Source file, std::optional<Archive> folder) : file_(std::move(file)), folder_(std::move(folder)) {}

  SavedArchitecture architecture() const override { return tf::SavedModel(file_, folder_); }
  SavedWeights weights() const override { return byObjectOrName(tf::variablesIn(folder_)); }

 private:
  Source file_;
  std::optional<Archive> folder_;
};

class CheckpointFiles final : public Container {
 public:
  explicit CheckpointFiles(tf::Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  bool holdsArchitecture() const override { return false; }
  SavedWeights weights() const override { return byObjectOrName(checkpoint_); }

 private:
  tf::Checkpoint checkpoint_;
};

class FrozenGraph final : public Container {
 public:
  explicit FrozenGraph(const Source& bytes) : graph_(tf::readGraphDef(Message(bytes.bytes()), bytes)) {}

  SavedArchitecture architecture() const override { return tf::ServedGraph{graph_}; }
  SavedWeights weights() const override { return constantsOf(graph_); }

 private:
  tf::GraphDef graph_;
};

}  // namespace

ContainerPtr openSavedModel(const Source& file, const std::optional<Archive>& folder) {
  return std::make_shared<SavedModelFolder>(file, folder);
}

ContainerPtr openCheckpoint(const Archive& folder, const std::string& prefix) {
  return std::make_shared<CheckpointFiles>(tf::Checkpoint(folder, prefix));
}

ContainerPtr openFrozenGraph(const Source& source) { return std::make_shared<FrozenGraph>(source.inMemory()); }

}  // namespace lamina::detail
