// A preset of KerasHub's is a folder with a backbone's config and weights, and files for the rest of a task.
#pragma once

#include "containers/container.hpp"

namespace lamina::detail {

/// Whether it has more to it than an unpacked `.keras` file has.
bool isPreset(const Archive& archive);

/// Errors name the file.
ConfigValue jsonIn(const Archive& archive, const std::string& name);

/// Those that a `.weights.json` file lists.
WeightShards shardsOf(const Config& index, const std::function<Source(const std::string& name)>& open);

/// Of "model", which is the backbone, or of "task".
WeightShards presetWeights(const Archive& archive, const std::string& stem);

}  // namespace lamina::detail
