#pragma once

#include <lamina/layers/layer.hpp>

#include <map>
#include <string>
#include <string_view>

namespace lamina::detail {

/// Whether two saved objects have the same class and config.
bool isSameLayer(const Config& left, const Config& right);

/// A layer that several models share is saved in full in each, with an id. This tells its later occurrences.
class SharedLayers {
 public:
  static constexpr std::string_view idKey = "shared_object_id";
  /// Keras can leave the id off the first occurrence. With this key, lamina records that it has not.
  static constexpr std::string_view completeKey = "lamina_marks_every_occurrence";

  /// The layer that `object` is another occurrence of, or null.
  LayerPtr find(const Config& object, const std::string& name);
  /// `object` must outlive this.
  void add(const Config& object, const std::string& name, const LayerPtr& layer);

 private:
  struct Occurrence {
    const Config* object;
    LayerPtr layer;
  };

  std::map<std::string, Occurrence> byId_;
  std::multimap<std::string, Occurrence> unmarked_;  // by name
};

}  // namespace lamina::detail
