#pragma once

#include <lamina/core/config.hpp>

namespace lamina::detail {

/// A class whose `get_config` leaves out the base's saves no name. Each such layer gets the one by which its model
/// refers to it or, where there is none, the one that Keras would make up.
Config withEveryLayerNamed(const Config& model);

}  // namespace lamina::detail
