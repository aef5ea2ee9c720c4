#pragma once

#include "layers/state.hpp"

#include <memory>
#include <vector>

namespace lamina::detail {

/// What a trace took for granted about the layers in it. It keeps none of them alive, so that a Session does not hold
/// the unpacked weights.
class Premises {
 public:
  /// The version of a weight or a vocabulary that it took a constant from.
  struct Constant {
    std::weak_ptr<const StatePart> part;
    std::uint64_t version;
    std::int64_t bytes;
  };

  void addConstant(const StatePartPtr& part, std::int64_t bytes);
  void addLayer(const Layer& layer);
  const std::vector<Constant>& constants() const { return constants_; }

  /// For what this thread sees.
  bool hold() const;
  /// Whether they never will again, but for a thread in an Instant from before the change.
  bool areOutdated() const;

 private:
  struct Settings {
    std::weak_ptr<const LayerState> layer;
    bool trainable;  // a frozen BatchNormalization computes something else in a call that is fixed to training
    int loraEdition;
  };

  std::vector<Constant> constants_;
  std::vector<Settings> settings_;
};

}  // namespace lamina::detail
