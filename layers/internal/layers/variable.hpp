#pragma once

#include <lamina/layers/layer.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

/// One weight. Its value is an immutable Tensor that assigning replaces, so those who hold the old one are undisturbed.
class Variable {
 public:
  Variable(std::string name, const Shape& shape, WeightOptions options);

  const std::string& name() const { return name_; }
  const TensorType& type() const { return type_; }
  const WeightOptions& options() const { return options_; }

  /// Runs the initializer if nothing was assigned yet.
  Tensor value() const;
  /// Throws ShapeError unless the shapes are equal.
  void assign(const Tensor& value);
  /// Changes with each assignment. To know that a value is current, read this before the value.
  std::uint64_t version() const { return version_; }
  /// Outdates what was compiled from it, as if it had been assigned.
  void touch() { ++version_; }

 private:
  std::string name_;
  TensorType type_;
  WeightOptions options_;
  std::uint64_t seed_;  // drawn at once, so that the order of reading does not affect the values
  mutable std::mutex mutex_;
  mutable std::optional<Tensor> value_;
  std::atomic<std::uint64_t> version_;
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

}  // namespace lamina::detail
