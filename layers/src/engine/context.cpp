#include <lamina/layers/context.hpp>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "layers/ambience.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

const VariablePtr& findVariable(const LayerState& state, std::string_view name) {
  const auto found = std::ranges::find(state.variables, name, &Variable::name);
  if (found == state.variables.end()) fail<ValueError>("`build` declared no weight named {}", quote(name));
  return *found;
}

}  // namespace

void Builder::addWeight(std::string name, const Shape& shape, const WeightOptions& options) {
  if (std::ranges::count(state_->variables, name, &Variable::name) != 0) {
    fail<ValueError>("the weight {} is declared twice", quote(name));
  }
  state_->variables.push_back(std::make_shared<Variable>(std::move(name), shape, options));
}

void Builder::addLayer(std::string name, const Layer& layer) {
  if (std::ranges::count(state_->sublayers, name, &LayerState::Sublayer::name) != 0) {
    fail<ValueError>("the inner layer {} is declared twice", quote(name));
  }
  state_->sublayers.push_back({std::move(name), layer.share()});
}

Tensor Context::weight(std::string_view name) const {
  const VariablePtr& variable = findVariable(*state_, name);
  const Tensor value = evaluation_->weights.read(variable);
  const std::optional<Lora>& lora = state_->common.lora;
  const bool isAdapted = lora && lora->base == variable;
  return isAdapted ? lora->merge(value, evaluation_->weights.read(lora->a), evaluation_->weights.read(lora->b))
                   : Tensor(value);
}

const Tensors& Context::initialState() {
  stateWasRead_ = true;
  return options_->initialState;
}

const ForwardOptions& Context::options() {
  optionsWereRead_ = true;
  return *options_;
}

const Layer& Context::layer(std::string_view name) const {
  const auto found = std::ranges::find(state_->sublayers, name, &LayerState::Sublayer::name);
  if (found == state_->sublayers.end()) fail<ValueError>("`build` declared no layer named {}", quote(name));
  return *found->layer;
}

Tensor Context::randomUniform(const Shape& shape, std::optional<std::int64_t> seed) {
  return detail::randomUniform(evaluation_->draws.next(*state_, seed), shape);
}

Tensor Context::randomNormal(const Shape& shape, std::optional<std::int64_t> seed) {
  const Draws first = evaluation_->draws.next(*state_, seed);
  return detail::randomNormal(first, evaluation_->draws.next(*state_, seed), shape);
}

void Context::update(std::string_view weight, const Tensor& value) {
  const VariablePtr& variable = findVariable(*state_, weight);
  if (!value.shape().isCompatibleWith(variable->type().shape)) {
    fail<ShapeError>("the weight {} has the shape {}, but its update has {}", quote(weight), variable->type().shape,
                     value.shape());
  }
  evaluation_->weights.update(variable, value);
}

void Context::addLoss(const Tensor& loss) {
  if (loss.rank() != 0) fail<ShapeError>("a loss is a scalar, but got the shape {}", loss.shape());
  evaluation_->measures.losses.push_back(loss);
}

Tensors Context::invoke(const Layer& layer, const Tensors& inputs, const ForwardOptions& options) {
  if (state_->isTrainStep) return Ambience::callAsGuest(*evaluation_, *state_, layer, inputs, options, training_);
  const auto standIn = state_->standIns.find(LayerAccess::sharedState(layer));
  const Layer& own = standIn != state_->standIns.end() ? *standIn->second : layer;
  Tensors outputs = evaluation_->call(own, inputs, {}, options, training_).values;
  const bool declared = std::ranges::any_of(state_->sublayers, [&](const auto& inner) { return *inner.layer == own; });
  if (!declared && !variablesOf(layer).empty()) {
    fail<ValueError>("{} has weights that would not be saved: declare it in `build` with addLayer", label(layer));
  }
  return outputs;
}

Tensor Context::call(const Layer& layer, const Tensor& input, const ForwardOptions& options) {
  return onlyOutput(layer, invoke(layer, {input}, options), "invoke");
}

}  // namespace lamina
