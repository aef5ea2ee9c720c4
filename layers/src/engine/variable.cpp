#include "layers/variable.hpp"

#include <lamina/core/ops/elementwise.hpp>

#include "core/compact.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "layers/state.hpp"
#include "layers/vocabulary.hpp"

#include <unordered_set>

namespace lamina::detail {
namespace {

/// Calls `visit` for the layer and for each inside it, once, with the names that lead to it.
template <class Visit>
void forEachLayer(const Layer& layer, std::vector<std::string_view>& path,
                  std::unordered_set<const LayerState*>& visited, const Visit& visit) {
  LayerState& state = LayerAccess::state(layer);
  if (!visited.insert(&state).second) return;
  const std::scoped_lock lock(state.mutex);  // against a first call in another thread
  visit(layer, state, path);
  for (const auto& [name, sublayer] : state.sublayers) {
    path.emplace_back(name);
    forEachLayer(*sublayer, path, visited, visit);
    path.pop_back();
  }
}

template <class Visit>
void forEachLayer(const Layer& layer, const Visit& visit) {
  std::vector<std::string_view> path;
  std::unordered_set<const LayerState*> visited;
  forEachLayer(layer, path, visited, visit);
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

Tensor& Variable::assign(const Tensor& value, Change& change) const {
  if (value.shape() != type_.shape) {
    fail<ShapeError>("the weight {} has the shape {}, but got {}", quote(name_), type_.shape, value.shape());
  }
  const Tensor own = TensorAccess::owned(ops::cast(value, type_.dtype));
  // Such are quantized weights.
  const bool isIntegerMatrix = type_.dtype == DType::Int32 && type_.shape.rank() >= 2;
  return change.set(value_, isIntegerMatrix ? compacted(own) : own);
}

void Variable::assign(const Tensor& value) const {
  Change change;
  assign(value, change);
  change.commit();
}

std::vector<StatePartPtr> statePartsOf(const Layer& layer) {
  std::vector<StatePartPtr> parts;
  forEachLayer(layer, [&](const Layer& inner, const LayerState& state, const auto& /*path*/) {
    for (const VariablePtr& variable : state.variables) parts.push_back(variable->part());
    if (const Vocabulary* vocabulary = Vocabulary::of(inner)) parts.push_back(vocabulary->part());
  });
  return parts;
}

std::vector<HeldVariable> variablesOf(const Layer& layer) {
  std::vector<HeldVariable> found;
  std::unordered_set<const Variable*> seen;
  const bool isTrainable = layer.isTrainable();
  forEachLayer(layer, [&](const Layer& owner, const LayerState& state, const auto& path) {
    for (const VariablePtr& variable : state.variables) {
      if (!seen.insert(variable.get()).second) continue;
      // As in Keras 3, freezing a nested model or a wrapper only sets its layers' flags, which can be set back.
      const bool isAdapted = state.common.lora && state.common.lora->base == variable;
      const bool trains = isTrainable && state.trainable && variable->options().trainable && !isAdapted;
      std::string name;
      for (const std::string_view step : path) name.append(step).push_back('/');
      found.push_back({name + variable->name(), variable, trains, &owner});
    }
  });
  return found;
}

}  // namespace lamina::detail
