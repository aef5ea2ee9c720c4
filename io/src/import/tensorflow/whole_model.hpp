// A model that is one traced layer between its inputs and its outputs.
#pragma once

#include "import/tensorflow/object_traces.hpp"

namespace lamina::detail::tf {

struct WholeModel {
  std::string name = "model";
  std::string className = "Graph";
  std::vector<std::string> inputNames{};
  std::vector<std::string> outputKeys{};  ///< Empty if they go by position
  Traces traces{};                        ///< With one variant

  const Traces::Variant& variant() const { return traces.variants[0]; }
  /// Puts the outputs, which the `keys` name, in the order that is `wanted`, or else in that of their numbers.
  void orderOutputs(std::vector<std::string> keys, std::vector<std::string> wanted);
  /// As Keras 2 saves a functional model.
  Config toConfig() const;
};

/// What the root of a SavedModel computes. `outputNames` are a Keras model's, in its order, if they are known.
WholeModel wholeModelOf(const SavedModel& model, const std::vector<std::string>& outputNames = {});

/// That of a Keras 2 model in which no layer is a call of its own. Nothing if it has none.
std::optional<WholeModel> flatTraceOf(const SavedModel& model, const std::vector<std::string>& outputNames = {});

/// `isFrozen` takes its constants for its weights, and otherwise those are its variables.
WholeModel wholeModelOf(const ServedGraph& served, bool isFrozen);

/// How many of its ops read booleans. One trace that has fewer than another of the same code has lost a mask.
int countBooleanReads(const Node& node);
int countBooleanReads(const Function& function);

}  // namespace lamina::detail::tf
