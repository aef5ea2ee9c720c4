#pragma once

#include <lamina/layers/layer.hpp>

#include "layers/instant.hpp"

#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace lamina::detail {

/// One weight.
class Variable {
 public:
  Variable(std::string name, const Shape& shape, WeightOptions options);

  const std::string& name() const { return name_; }
  const TensorType& type() const { return type_; }
  const WeightOptions& options() const { return options_; }

  /// Runs the initializer if nothing was assigned yet.
  Tensor value() const;
  /// Throws ShapeError unless the shapes are equal.
  Tensor& assign(const Tensor& value, Change& change) const;
  void assign(const Tensor& value) const;
  /// Null unless the `change` assigns it.
  const Tensor* valueIn(const Change& change) const { return change.find(value_); }

  const StatePartPtr& part() const { return value_.part(); }

 private:
  std::string name_;
  TensorType type_;
  WeightOptions options_;
  std::uint64_t seed_;  // drawn at once, so that the order of reading does not affect the values
  Versioned<Tensor> value_;
  mutable std::mutex initializing_;
  mutable std::weak_ptr<const Tensor> initial_;
};

using VariablePtr = std::shared_ptr<Variable>;

/// A variable as seen from a layer that holds it, however deeply.
struct HeldVariable {
  std::string path;
  VariablePtr variable;
  bool trainable;      ///< It is, and so are the layer that declared it and the one from which it is seen
  const Layer* owner;  ///< The one that declared it
};

/// The layer's own variables and then those of each layer inside it, each once.
std::vector<HeldVariable> variablesOf(const Layer& layer);

/// Those of its variables and vocabularies, however deep they lie.
std::vector<StatePartPtr> statePartsOf(const Layer& layer);

}  // namespace lamina::detail
