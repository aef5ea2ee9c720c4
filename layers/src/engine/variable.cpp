#include "layers/variable.hpp"

#include <lamina/core/ops/elementwise.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "layers/state.hpp"
#include "layers/vocabulary.hpp"

#include <unordered_set>

namespace lamina::detail {
namespace {

class Collector {
 public:
  void visit(const Layer& layer, const std::string& prefix, bool trainable) {
    LayerState& state = LayerAccess::state(layer);
    if (!visited_.insert(&state).second) return;
    const std::scoped_lock lock(state.mutex);  // against a first call in another thread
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

void collectParts(const Layer& layer, std::unordered_set<const LayerState*>& visited,
                  std::vector<StatePartPtr>& parts) {
  LayerState& state = LayerAccess::state(layer);
  if (!visited.insert(&state).second) return;
  const std::scoped_lock lock(state.mutex);
  for (const VariablePtr& variable : state.variables) parts.push_back(variable->part());
  if (const Vocabulary* vocabulary = Vocabulary::of(layer)) parts.push_back(vocabulary->part());
  for (const LayerState::Sublayer& inner : state.sublayers) collectParts(*inner.layer, visited, parts);
}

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
  if (const std::shared_ptr<const Tensor> known = value_.get()) return *known;
  const std::scoped_lock lock(initializing_);
  std::shared_ptr<const Tensor> initial = initial_.lock();
  if (!initial) {
    initial_ = initial = std::make_shared<const Tensor>(withContext("the weight " + quote(name_), [&] {
      return ops::cast(options_.initializer(type_.shape, seed_), type_.dtype);
    }));
  }
  part()->setInitial(initial);
  return *initial;
}

void Variable::assign(const Tensor& value, Change& change) const {
  if (value.shape() != type_.shape) {
    fail<ShapeError>("the weight {} has the shape {}, but got {}", quote(name_), type_.shape, value.shape());
  }
  change.set(value_, TensorAccess::owned(ops::cast(value, type_.dtype)));
}

void Variable::assign(const Tensor& value) const {
  Change change;
  assign(value, change);
  change.commit();
}

std::vector<StatePartPtr> statePartsOf(const Layer& layer) {
  std::unordered_set<const LayerState*> visited;
  std::vector<StatePartPtr> parts;
  collectParts(layer, visited, parts);
  return parts;
}

std::vector<HeldVariable> variablesOf(const Layer& layer) {
  Collector collector;
  collector.visit(layer, "", layer.isTrainable());
  return collector.take();
}

}  // namespace lamina::detail
