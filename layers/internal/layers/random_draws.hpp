#pragma once

#include "core/random.hpp"
#include "core/trace.hpp"
#include "layers/state.hpp"

namespace lamina::detail {

/// Gives each draw of an evaluation numbers of its own. In a trace they depend on one more input, the key.
class RandomDraws {
 public:
  RandomDraws(bool computesValues, Trace* trace) : computesValues_(computesValues), trace_(trace) {}

  Draws next(LayerState& layer, std::optional<std::int64_t> seed) { return {keyFor(layer), seed, count_++}; }
  /// Which input that is, if anything was drawn.
  std::optional<std::size_t> keyInput() const { return keyInput_; }

 private:
  Tensor keyFor(LayerState& layer);

  bool computesValues_;
  Trace* trace_;
  Tensor key_;
  std::optional<std::size_t> keyInput_;
  int count_ = 0;
};

}  // namespace lamina::detail
