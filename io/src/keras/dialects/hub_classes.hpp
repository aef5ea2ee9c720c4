// How KerasHub, which was once KerasNLP, names its classes in a file.
#pragma once

#include <lamina/core/config.hpp>

namespace lamina::detail {

bool isFromHub(const Config& object);

/// A backbone or a task, whether or not lamina knows its family.
bool isHubModelClass(const Config& object);

/// "module", "class_name" and "registered_name".
Config hubLayerKeys(const std::string& className);
Config hubModelKeys(const std::string& className);

/// KerasHub's name for an activation that lamina calls "gelu_approximate".
Config approximateGelu();
bool isApproximateGelu(const ConfigValue& value);

}  // namespace lamina::detail
