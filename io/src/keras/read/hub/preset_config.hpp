#pragma once

#include <lamina/io/load.hpp>

#include "containers/container.hpp"

namespace lamina::detail {

/// One config for the model that the `options` ask for, with all that KerasHub keeps in other files or leaves out.
SavedConfig completeHubConfig(SavedConfig saved, const hub::PresetOptions& options);

}  // namespace lamina::detail
