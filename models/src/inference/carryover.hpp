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

  /// Whether the weights that the plan took for constants are those that this thread sees.
  bool isCurrent() const { return matches(&StatePart::version); }
  /// Whether one of them has changed, even if this thread is in an Instant from before that.
  bool isOutdated() const { return !matches(&StatePart::latestVersion); }

  bool drawsRandomNumbers() const { return randomKeyInput_.has_value(); }
  /// Before a run. Runs with the same two numbers draw alike.
  void setRandomKey(Executor& executor, std::int64_t seed, std::int64_t run) const;

  /// After a run: makes the states that it left those of the next.
  void keepStates(Executor& executor) const;
  void resetStates(Executor& executor) const;

 private:
  struct State {
    std::size_t input;
    std::size_t output;
  };

  bool matches(std::uint64_t (StatePart::*version)() const) const;

  std::vector<Evaluation::Dependency> dependencies_;
  std::vector<State> states_;
  std::optional<std::size_t> randomKeyInput_;
};

}  // namespace lamina::detail
