#pragma once

#include "layers/carried_states.hpp"

namespace lamina::detail {

/// Lets a causal model go on from the steps that it has seen. Each attention keeps their keys and values as states, and
/// writes only the new ones.
class Decoding {
 public:
  /// `positions` are int32 of (batch, steps), under the `capacity` of the states.
  Decoding(CarriedStates& states, Tensor positions, std::int64_t capacity);

  const Tensor& positions() const { return positions_; }

  /// As `attend`, where each query sees the keys up to its own position.
  Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values) const;

 private:
  CarriedStates* states_;
  Tensor positions_;
  std::int64_t capacity_;
};

}  // namespace lamina::detail
