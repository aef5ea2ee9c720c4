#include "layers/variable.hpp"

#include <lamina/core/ops/elementwise.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "layers/state.hpp"

#include <unordered_set>

namespace lamina::detail {
namespace {

class Collector {
 public:
  void visit(const Layer& layer, const std::string& prefix, bool trainable) {
    const LayerState& state = LayerAccess::state(layer);
    if (!visited_.insert(&state).second) return;
    for (const VariablePtr& variable : state.variables) {
      if (!visited_.insert(variable.get()).second) continue;
      // As in Keras 3, freezing a nested model or a wrapper only sets its layers' flags, which can be set back.
      const bool isAdapted = state.common.lora && state.common.lora->base == variable;
      const bool trains = trainable && state.trainable && variable->options().trainable && !isAdapted;
      found_.push_back({prefix + variable->name(), variable, trains, &layer});
    }
    for (const auto& [name, sublayer] : state.sublayers) visit(*sublayer, prefix + name + "/", trainable);
  }

  std::vector<HeldVariable> take() { return std::move(found_); }

 private:
  std::unordered_set<const void*> visited_;  // layers and variables
  std::vector<HeldVariable> found_;
};

}  // namespace

Variable::Variable(std::string name, const Shape& shape, WeightOptions options)
    : name_(std::move(name)), type_{shape, options.dtype}, options_(std::move(options)), seed_(nextSeed()) {
  if (!shape.isKnown()) {
    fail<ShapeError>("the weight {} would have the shape {}: the input sizes that it depends on must be known",
                     quote(name_), shape);
  }
  byteCount(type_);  // refuses negative and overflowing sizes
}

Tensor Variable::value() const {
  const std::scoped_lock lock(mutex_);
  if (!value_) {
    value_ = withContext("the weight " + quote(name_),
                         [&] { return ops::cast(options_.initializer(type_.shape, seed_), type_.dtype); });
  }
  return *value_;
}

void Variable::assign(const Tensor& value) {
  if (value.shape() != type_.shape) {
    fail<ShapeError>("the weight {} has the shape {}, but got {}", quote(name_), type_.shape, value.shape());
  }
  Tensor owned = TensorAccess::owned(ops::cast(value, type_.dtype));
  const std::scoped_lock lock(mutex_);
  value_ = std::move(owned);
  ++version_;
}

std::vector<HeldVariable> variablesOf(const Layer& layer) {
  Collector collector;
  collector.visit(layer, "", layer.isTrainable());
  return collector.take();
}

}  // namespace lamina::detail
