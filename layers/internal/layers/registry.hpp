// Built-in layers to and from their configs, which here are always in the canonical form: Keras 3's.
#pragma once

#include <lamina/layers/layer.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

// A layer's options can hold other layers, even models, whose form in a file is for the caller to say.
using EncodeLayer = std::function<ConfigValue(const Layer&)>;
using DecodeLayer = std::function<LayerPtr(const ConfigValue&)>;
using ReplaceLayer = std::function<LayerPtr(const Layer&)>;

/// In alphabetical order.
std::vector<std::string> builtInClassNames();
bool isBuiltInClass(std::string_view className);
/// KerasHub's classes are built in too, but are kept apart, since many a program has one of its own with such a name.
bool isHubClass(std::string_view className);
bool isHubLayer(const Layer& layer);
/// How many blocks a config of KerasHub's may ask for.
inline constexpr int mostHubBlocks = 1000;

/// Such as "convolution". Empty for a class that is not in the table.
std::string_view familyOfClass(std::string_view className);

/// A new layer of a built-in class. Keys that the class does not have are not looked at.
LayerPtr makeBuiltIn(std::string_view className, const Config& config, const DecodeLayer& decode);

/// `layer.config()`, but with the layers in it written by `encode`.
Config configOf(const Layer& layer, const EncodeLayer& encode);

/// Another layer with the same name and options, but not built, and likewise for those inside it. Each that is not
/// built in is left to `remakeOther`.
LayerPtr remake(const Layer& layer, const std::function<LayerPtr(const Layer&)>& remakeOther);

/// Likewise for a layer of any class but a model's, with `cloneInner` for all that are inside it, now or once it is
/// built.
LayerPtr cloneLayer(const Layer& layer, const ReplaceLayer& cloneInner);

/// A handle to a built-in layer, with its name and weights, but with some other options.
LayerPtr withOptions(const Layer& layer, const Config& changes);

/// Whether lamina can run this initializer.
bool isKnownInitializer(std::string_view className);

}  // namespace lamina::detail
