#pragma once

#include "keras/write/site.hpp"
#include "models/model_graph.hpp"

#include <set>

namespace lamina::detail {

/// In Keras 2, the masks that a nested model is given stay on its inputs, for all the layers that run later. Keras 3
/// would show them to only some of those, so each gets a copy of the input with the mask on it.
class LeakedMasks {
 public:
  LeakedMasks(Exporter& exporter, const ModelGraph& graph);

  /// Whether the graph has such a call, and so must be exported in the order in which it runs.
  bool matter() const { return matter_; }

  /// Changes a step's call so that it neither leaks a mask nor depends on a leak.
  void applyTo(std::size_t step, Symbols& inputs, CallOptions& options);

  /// Merging a nested model into this one reorders the layers, and so changes which of them see a mask that its call
  /// leaves on an input. Throws ValueError if that puts a mask on a tensor with none that other layers read.
  void checkMayBeMerged(std::size_t step, const Symbols& inputs, const CallOptions& options) const;

  /// What stands for a value from now on.
  Symbol seen(ModelGraph::Value value, const Symbol& exported);

 private:
  using Key = std::pair<std::size_t, std::size_t>;

  void attach(const std::vector<ModelGraph::Value>& inputs, CallOptions& options);

  Exporter* exporter_;
  const ModelGraph* graph_;
  bool matter_;
  std::map<Key, std::optional<Symbol>> masks_;
  std::set<Key> maskedInside_;  // by a nested model, with a mask that does not come out of it
};

}  // namespace lamina::detail
