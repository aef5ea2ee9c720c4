#pragma once

#include "containers/tensorflow/checkpoint.hpp"
#include "containers/tensorflow/graph_def.hpp"

namespace lamina::detail::tf {

/// What a SavedModel's protocol buffers say. None of this needs its variables.
class SavedModel {
 public:
  using Id = ObjectGraph::Id;

  struct Variable {
    std::string name;
    std::string type;
    Shape shape;
    bool isTrainable;
  };

  /// One trace of a Python function. In its structures, a tensor is {"__tensor__": type, "shape", "name"}.
  struct Trace {
    std::string function;
    Config arguments;       ///< By name, in the order in which the function takes their tensors
    std::vector<Id> bound;  ///< The variables, constants and tables that it takes after those
    ConfigValue results;
  };
  static constexpr std::string_view tensorKey = "__tensor__";

  /// Without a `folder`, it has only its `saved_model.pb`.
  SavedModel(const Source& file, std::optional<Archive> folder);

  /// The graph, with the signature that serves by default.
  const ServedGraph& served() const { return served_; }
  /// Empty before TensorFlow 2.0.
  const ObjectGraph& objects() const { return objects_; }

  /// What Keras noted of a layer or a model. Empty for any other object.
  Config metadataOf(Id object) const;

  // Each of these gives nothing for an object of another kind.
  std::optional<Variable> variable(Id object) const;
  std::optional<std::string> nodeOfConstant(Id object) const;
  std::optional<std::string> contentOfAsset(Id object) const;
  std::vector<Trace> tracesOf(Id function) const;

  Checkpoint variables() const;
  /// A file in its folder. Nothing if there is none.
  std::optional<std::string> read(const std::string& name) const;

 private:
  Trace readTrace(std::string_view function, const Message& specification) const;

  Source file_;
  std::optional<Archive> folder_;
  Message metaGraph_;
  ServedGraph served_;
  ObjectGraph objects_;
  std::map<std::string_view, std::string_view> concreteFunctions_;
  std::map<Id, std::string> metadata_;
};

/// Throws FormatError if the `folder` of a SavedModel lacks them.
Checkpoint variablesIn(const std::optional<Archive>& folder);

}  // namespace lamina::detail::tf
