#pragma once

#include <lamina/models/model.hpp>

namespace lamina::detail {

/// The model's config as Keras 3 saves it.
Config writeModel(const Model& model);

}  // namespace lamina::detail
