#pragma once

#include "core/graph.hpp"

#include <functional>

namespace lamina::detail {

using TensorsFunction = std::function<Tensors(const Tensors&)>;

/// A function's transcripts, each with other sizes in the place of those that are None. What differs between them
/// depends on those sizes.
class Probes {
 public:
  /// Throws the function's own error if it takes too few of the sizes that are tried.
  Probes(const TensorsFunction& function, const TensorTypes& inputs);

  /// With None for each size that differs.
  TensorTypes outputTypes() const;
  /// In the ops of `inCommonOps`, and all with the same nodes. Throws ValueError if they have not.
  std::vector<Graph> alikeGraphs() const;

 private:
  std::vector<Graph> graphs_;
};

}  // namespace lamina::detail
