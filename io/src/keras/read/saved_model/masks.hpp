#pragma once

#include "import/tensorflow/whole_model.hpp"
#include "keras/read/description.hpp"
#include "keras/read/saved_model/traced_calls.hpp"

namespace lamina::detail {

/// A SavedModel does not say what a layer does with masks, and a layer's own trace loses those that come unseen with a
/// tensor. The trace of the whole model shows both, since each of its nodes has the name of its layer.
class MaskUse {
 public:
  MaskUse(const ModelDescription& saved, const tf::SavedModel& model);

  /// Notes which mask the layer at that `path` gives. Throws FormatError if that is unclear, or its traces lose one.
  void settle(const std::string& path, bool isOutermost, TracedCalls& traced) const;

 private:
  using Names = std::set<std::string>;
  using Links = std::map<std::string, Names>;
  /// A boolean tensor that goes from one of the outermost layers to another.
  struct Crossing {
    tf::Edge edge;
    std::string from;
    std::string to;
  };

  void linkLayers(const Config& model);
  std::string layerOf(const tf::Node& node) const;
  static Names reach(const Links& links, const Names& from);
  void checkLosesNone(const std::string& path, const TracedCalls& traced) const;
  void findOutputMask(const std::string& path, TracedCalls& traced) const;
  tf::Function maskMadeBy(const std::string& layer, tf::Edge mask) const;

  std::optional<tf::WholeModel> whole_;
  bool mayHaveMasks_;
  Links sources_;
  Links readers_;
  std::vector<Crossing> crossings_;
  std::map<std::string, std::set<tf::Edge>> leaving_;  // the tensors of any type that others take from each layer
};

}  // namespace lamina::detail
