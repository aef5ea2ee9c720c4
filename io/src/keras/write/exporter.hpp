#pragma once

#include "keras/write/export.hpp"
#include "keras/write/inlining.hpp"
#include "layers/state.hpp"

#include <functional>
#include <map>
#include <optional>
#include <set>

namespace lamina::detail {

/// What a rewrite may need to know of the graph around a call.
struct Surroundings {
  /// Whether layers before it could change places in Keras' order, and so get each other's weights.
  bool orderMatters = false;
  /// Whether the call's output has as many samples as its first input.
  std::function<bool()> keepsBatch = [] { return false; };
};

/// Makes a model's calls again, on copies of its layers.
class Exporter {
 public:
  /// It adds to `inlining` when it finds that it should have merged another model, and must then start again.
  Exporter(const Model& model, Inlining& inlining, const ExportOptions& options);

  bool isAsFirstRelease() const { return isAsFirstRelease_; }

  /// From the legacy layout, Keras loads a Normalization layer's weights but uses them only in the outermost model.
  bool losesStatisticsOf(const Layer& normalization) const {
    return hiddenNormalizations_.contains(&LayerAccess::state(normalization));
  }

  /// `masks` are those that its inputs come with.
  Model exportModel(const Model& model, const Masks& masks);
  Symbols exportCall(const Layer& layer, const Symbols& inputs, const CallOptions& options,
                     const Surroundings& surroundings = {});

  /// One layer for each `role` of an `original`, so that a shared layer's stand-ins are shared too.
  LayerPtr part(const Layer& original, const std::string& role, const std::function<LayerPtr()>& make);
  /// A layer with the weights of another, but no calls yet.
  static LayerPtr copyOf(const Layer& layer);
  /// An input like `symbol`, for a model that will be called on it.
  Symbol inputLike(const TensorType& type, const Mask& mask, const std::string& stem, bool isOptional = false);
  std::string freshName(const std::string& stem);
  static void rename(const Layer& layer, std::string name);

  void addCopy(WeightCopy copy) { copies_.push_back(std::move(copy)); }
  std::vector<WeightCopy> takeCopies() { return std::move(copies_); }
  void noteObstacle(std::string cause) { obstacle_ = std::move(cause); }
  const std::string& obstacle() const { return obstacle_; }
  void noteMaskRewrite() { ++maskRewrites_; }

 private:
  struct Nested {
    LayerPtr model;
    std::vector<bool> masked;
    bool dependsOnMasks;
  };

  LayerPtr exportNested(const Model& model, const Symbols& inputs, const CallOptions& options);
  Symbols exportSteps(const Model& model, const Symbols& inputs, const CallOptions& fixed, Surroundings surroundings);
  Symbols exportInline(const Model& model, Symbols inputs, const CallOptions& options,
                       const Surroundings& surroundings);
  /// The first to ask gets the original's name.
  bool takeNameOf(const Layer& original);

  Inlining* inlining_;
  bool isAsFirstRelease_;
  Symbols measures_;  // of the model at hand
  std::set<const LayerState*> hiddenNormalizations_;
  int inlineDepth_ = 0;
  std::set<std::string> names_;
  std::map<std::string, long> nextNumbers_;
  std::set<std::shared_ptr<LayerState>> named_;
  std::map<std::pair<std::shared_ptr<LayerState>, std::string>, LayerPtr> parts_;
  std::map<const LayerState*, std::vector<Nested>> nested_;
  std::vector<WeightCopy> copies_;
  std::string obstacle_;
  int maskRewrites_ = 0;
};

}  // namespace lamina::detail
