#pragma once

#include "keras/dialects/saved_call.hpp"
#include "layers/operation_kind.hpp"

namespace lamina::detail {

/// An op of Keras 3, with its arguments by name as a file has them.
struct SavedOperation {
  const OperationKind* kind;
  Config arguments;

  /// Gives the positional arguments their names.
  void addCall(SavedCall call);
};

/// The counterpart of a call of a function such as "math.reduce_mean". Nothing if lamina has none.
std::optional<SavedOperation> fromTensorFlow(std::string_view function, const SavedCall& call);

}  // namespace lamina::detail
