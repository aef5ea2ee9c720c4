#pragma once

#include "containers/tensorflow/object_graph.hpp"
#include "files/archive.hpp"
#include "files/elements.hpp"

#include <map>

namespace lamina::detail::tf {

/// An index of tensors, with the shards that hold them. Each tensor's checksum is verified as it is read.
class Checkpoint {
 public:
  /// Its files are those of the `folder` whose names begin with the `prefix`.
  Checkpoint(const Archive& folder, const std::string& prefix);

  /// Empty if it goes by the variables' names, as in TensorFlow 1.
  const ObjectGraph& objects() const { return objects_; }

  /// One of an object's tensors, by the end of its key. Nothing if it has none.
  std::optional<StoredArray> tensorOf(ObjectGraph::Id object, std::string_view ending) const;
  std::optional<StoredArray> valueOf(ObjectGraph::Id variable) const { return tensorOf(variable, "VARIABLE_VALUE"); }
  /// All of them, by key.
  std::vector<StoredArray> arrays() const;
  /// In lamina's nearest type.
  Tensor read(const std::string& key) const;

 private:
  struct Bundle;

  StoredArray array(const std::string& key) const;

  std::shared_ptr<Bundle> bundle_;
  ObjectGraph objects_;
};

}  // namespace lamina::detail::tf
