#include "layers/ambience.hpp"

#include <algorithm>
#include <unordered_set>

namespace lamina::detail {
namespace {

bool learnsInStep(const Layer& layer, const LayerState& step) {
  std::unordered_set<VariablePtr> learned;
  for (const LayerState::Sublayer& listed : step.sublayers) {
    for (const HeldVariable& held : variablesOf(*listed.layer)) learned.insert(held.variable);
  }
  const std::vector<HeldVariable> own = variablesOf(layer);
  return own.empty() ||
         std::ranges::any_of(own, [&](const HeldVariable& held) { return learned.contains(held.variable); });
}

}  // namespace

std::optional<Tensors> Ambience::join(const Layer& layer, const Tensors& inputs, const ForwardOptions& options) {
  const auto* current = dynamic_cast<const Ambience*>(innermost());
  if (current == nullptr) return std::nullopt;
  if (current->welcome_ != Welcome::All && std::ranges::all_of(inputs, &Tensor::hasValues)) return std::nullopt;
  if (current->welcome_ == Welcome::None) {
    fail<ValueError>("{} was given traced tensors: inside another layer, run it with Context::call", label(layer));
  }
  return callAsGuest(*current->evaluation_, *current->host_, layer, inputs, options, false);
}

Tensors Ambience::callAsGuest(Evaluation& evaluation, const LayerState& host, const Layer& layer, const Tensors& inputs,
                              const ForwardOptions& options, bool training) {
  const bool learns = host.isTrainStep && learnsInStep(layer, host);
  const std::size_t losses = evaluation.measures.losses.size();
  Tensors outputs = evaluation.call(layer, inputs, {}, options, training && learns).values;
  if (!learns) evaluation.measures.losses.resize(losses);
  std::ranges::move(statePartsOf(layer), std::back_inserter(evaluation.guestParts));
  return outputs;
}

}  // namespace lamina::detail
