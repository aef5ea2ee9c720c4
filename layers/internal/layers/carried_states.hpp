#pragma once

#include "core/trace.hpp"
#include "layers/state.hpp"

#include <list>

namespace lamina::detail {

/// What recurrent layers keep from one run to the next.
class CarriedStates {
 public:
  /// Adjacent inputs of the trace, and their next values.
  struct State {
    const LayerState* owner;
    std::size_t firstInput;
    Tensors values;
  };

  /// They are inputs of the `trace`. Without one, they last for this evaluation alone.
  explicit CarriedStates(Trace* trace) : trace_(trace) {}

  /// As the last run left them, or else the `zeros`, to be replaced with those for the next run. A `stateful` layer's
  /// second call goes on from its first, and any other call has states of its own.
  Tensors& of(const Layer* stateful, const Tensors& zeros);
  /// Those that are inputs.
  std::list<State> inTrace() const { return trace_ != nullptr ? states_ : std::list<State>(); }

  /// Whether recurrent layers keep their states even if they are not stateful.
  bool isStreaming = false;

 private:
  Trace* trace_;
  std::list<State> states_;
};

}  // namespace lamina::detail
