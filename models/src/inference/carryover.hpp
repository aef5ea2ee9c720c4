#pragma once

#include "core/program.hpp"
#include "layers/evaluation.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace lamina::detail {

/// What a traced model needs around each run of its plan, beside its own inputs and outputs.
class Carryover {
 public:
  Carryover() = default;
  /// Appends the recurrent layers' next states to the plan's `outputs`.
  Carryover(const Evaluation& evaluation, Tensors& outputs);

  /// False once a weight that the plan took for a constant has changed.
  bool isCurrent() const;

  bool drawsRandomNumbers() const { return randomKeyInput_.has_value(); }
  /// Before a run. Runs with the same two numbers draw alike.
  void setRandomKey(Executor& executor, std::int64_t seed, std::int64_t run) const;

  /// After a run: makes the states that it left those of the next.
  void keepStates(Executor& executor) const;
  void resetStates(Executor& executor) const;

 private:
  struct Dependency {
    std::weak_ptr<const Variable> variable;  // weak, so that a Session does not keep the unpacked weights alive
    std::uint64_t version;
  };

  struct State {
    std::size_t input;
    std::size_t output;
  };

  std::vector<Dependency> dependencies_;
  std::vector<State> states_;
  std::optional<std::size_t> randomKeyInput_;
};

}  // namespace lamina::detail
