// A layer's path is the names of the nested models around it and then its own, with slashes between them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

struct LayerPath {
  std::string path;
  std::string name;
};

inline std::string joinPath(const std::string& outer, const std::string& name) {
  return outer.empty() ? name : outer + '/' + name;
}

/// The positions of the layers with that path, or else of those with that name. Throws ValueError if there are none.
std::vector<std::size_t> findLayers(const std::vector<LayerPath>& layers, std::string_view wanted);

/// Throws ValueError, for a name that could mean either layer.
[[noreturn]] void refuseAmbiguous(const LayerPath& first, const LayerPath& second);

}  // namespace lamina::detail
