#pragma once

#include <lamina/layers/layer.hpp>

#include <set>
#include <string>

namespace lamina::detail {

/// Where a saved call does not name the mask of an input, Keras adds ops to compute it as it loads the model. It
/// numbers them without regard to the file, and refuses a model in which two names meet. These are the names at risk,
/// in a model and in all those inside it.
std::set<std::string> namesThatMaskOpsMayTake(const Layer& layer);

}  // namespace lamina::detail
