#pragma once

#include "keras/read/description.hpp"

namespace lamina::detail {

/// A SavedModel's config with what its other files add: the vocabularies, which layers are shared, and the traces of
/// those that lamina cannot read. Throws an Error if the traces of single layers might not give the model's numbers.
Config completeLayers(const ModelDescription& saved, const tf::SavedModel& model, const LoadOptions& options);

}  // namespace lamina::detail
