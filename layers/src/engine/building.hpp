#pragma once

#include <lamina/layers/layer.hpp>

#include <cstdint>

namespace lamina::detail {

/// Checks the inputs, and lets the layer declare its weights and inner layers unless it has.
void prepare(const Layer& layer, const Shapes& inputs);

/// A point in time, back to which building can be undone.
class BuildMark {
 public:
  BuildMark();

  /// Undoes that of the layer and of those inside it, if it came later. A model stays wired.
  void unbuild(const Layer& layer) const;

 private:
  std::uint64_t number_;
};

}  // namespace lamina::detail
