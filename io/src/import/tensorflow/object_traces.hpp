#pragma once

#include "containers/tensorflow/saved_model.hpp"
#include "import/tensorflow/inliner.hpp"
#include "import/tensorflow/traced_layer.hpp"

namespace lamina::detail::tf {

/// The tensors inside one of a trace's structures, in its order.
std::vector<Config> tensorsIn(const ConfigValue& structure);
Traces::Input inputOf(const Config& tensor);

/// The keys and the values that a table starts with.
std::pair<Tensor, Tensor> contentsOfTable(const SavedModel& model, SavedModel::Id table);

/// Makes Functions of the traces of one object of a SavedModel, and lists the weights that they take.
class ObjectTraces {
 public:
  ObjectTraces(const SavedModel& model, SavedModel::Id object, bool isFrozen = false);

  /// Those of the function that is its attribute `name`, in that mode.
  std::vector<SavedModel::Trace> tracesOf(std::string_view name, bool isTraining = false) const;
  /// For a Variant with so many `inputs`. The `tensors` are the edges to give the trace before those that it binds.
  Function inlined(const SavedModel::Trace& trace, Edges tensors, std::size_t inputs);

  const std::vector<Traces::Weight>& weights() const { return weights_; }
  /// For each variable, its place among those.
  const std::map<SavedModel::Id, std::size_t>& variables() const { return places_; }

 private:
  std::set<SavedModel::Id> listedIn(std::string_view attribute) const;
  /// Nothing for the state of a random generator.
  std::optional<std::size_t> placeOf(SavedModel::Id variable);
  Edge bind(SavedModel::Id object, Inliner& inliner, std::size_t inputs);

  const SavedModel* model_;
  SavedModel::Id object_;
  std::vector<ObjectGraph::Descendant> descendants_;
  std::map<SavedModel::Id, std::size_t> descendantPlaces_;
  std::optional<std::set<SavedModel::Id>> trainable_;
  std::vector<Traces::Weight> weights_;
  std::map<SavedModel::Id, std::size_t> places_;
  std::map<std::string, int> nameCounts_;
};

}  // namespace lamina::detail::tf
