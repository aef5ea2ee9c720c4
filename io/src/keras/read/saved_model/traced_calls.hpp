#pragma once

#include "import/tensorflow/object_traces.hpp"

namespace lamina::detail {

/// The traces that serve a layer's calls in one model.
struct TracedCalls {
  tf::Traces traces;
  ConfigValue::List calls;  ///< Its "inbound_nodes", with nothing but the tensors, in the order of the traces' inputs
  std::vector<tf::SavedModel::Id> variables;
};

/// For the saved `object`, which is that `node`. Nothing if it has no such traces.
std::optional<TracedCalls> traceCalls(const Config& object, const tf::SavedModel& model, tf::SavedModel::Id node);

}  // namespace lamina::detail
