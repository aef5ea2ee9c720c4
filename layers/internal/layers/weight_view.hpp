#pragma once

#include "core/trace.hpp"
#include "layers/premises.hpp"
#include "layers/variable.hpp"

#include <unordered_map>
#include <utility>
#include <vector>

namespace lamina::detail {

/// What stands for the weights in one evaluation, and the new values that it has for them.
class WeightView {
 public:
  /// A weight that each run supplies as an input of the trace.
  struct Feed {
    VariablePtr variable;
    std::size_t input;
    bool isOnDemand = false;
  };
  using Update = std::pair<VariablePtr, Tensor>;

  /// They are bare types unless it `readsValues`. Then they are constants of the `trace`, or without one their values.
  WeightView(bool readsValues, Trace* trace) : readsValues_(readsValues), trace_(trace) {}

  /// Makes an input of the trace stand for it. This comes before it is read.
  Tensor feed(const VariablePtr& variable);
  /// The same for each of these that turns out to be read.
  void feedOnDemand(StateParts parts) { fedOnDemand_ = std::move(parts); }
  const std::vector<Feed>& feeds() const { return feeds_; }

  Tensor read(const VariablePtr& variable);
  /// Those that were read as constants of the trace, with their values.
  const std::vector<Update>& constants() const { return constants_; }

  /// Notes a new value, for the end of the evaluation.
  void update(const VariablePtr& variable, const Tensor& value) { updates_.emplace_back(variable, value); }
  /// Lets the rest of the evaluation read one.
  void show(const VariablePtr& variable, const Tensor& value);
  /// The same for all that were noted.
  void showUpdates();
  const std::vector<Update>& updates() const { return updates_; }

  Premises& premises() { return premises_; }
  const Premises& premises() const { return premises_; }

 private:
  bool readsValues_;
  Trace* trace_;
  StateParts fedOnDemand_;
  std::vector<Feed> feeds_;
  std::unordered_map<VariablePtr, Tensor> values_;
  std::unordered_map<VariablePtr, Tensor> differentiable_;  // those that `feed` was asked for
  std::vector<Update> constants_;
  std::vector<Update> updates_;
  std::size_t shownUpdates_ = 0;
  Premises premises_;
};

}  // namespace lamina::detail
