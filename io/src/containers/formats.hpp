// The implementations of Container.
#pragma once

#include "containers/container.hpp"

namespace lamina::detail {

ContainerPtr openKerasArchive(const Archive& archive);
ContainerPtr openHdf5(const Source& source);
/// A parsed JSON or YAML file, which may also list shards of weights that lie beside it.
ContainerPtr openConfig(const ConfigValue& content, const Source& source);

bool isFromTensorFlowJs(const ConfigValue& json);
/// The `folder` is only asked for when a shard is needed.
ContainerPtr openTensorFlowJs(const ConfigValue& json, std::function<Archive()> folder);

ContainerPtr openSavedModel(const Source& file, const std::optional<Archive>& folder);
ContainerPtr openCheckpoint(const Archive& folder, const std::string& prefix);
ContainerPtr openFrozenGraph(const Source& source);

/// The file that a pickled model is, or would be.
Source modelInPickle(const Source& source);

}  // namespace lamina::detail
