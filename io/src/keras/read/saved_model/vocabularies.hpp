#pragma once

#include "containers/tensorflow/saved_model.hpp"

namespace lamina::detail {

/// The saved `object`, which is that `node`, with the tokens of its table if it is a layer that has one. A path in its
/// config is never opened.
Config withVocabulary(Config object, const tf::SavedModel& model, tf::SavedModel::Id node);

}  // namespace lamina::detail
