#include "keras/dialects/mask_ops.hpp"

#include "keras/dialects/call_signature.hpp"
#include "models/model_graph.hpp"

#include <lamina/layers/attention.hpp>
#include <lamina/layers/merging.hpp>

#include <algorithm>
#include <unordered_set>

namespace lamina::detail {
namespace {

using Stems = std::set<std::string_view>;

/// Those of the ops that Keras calls in the layer's `compute_mask`.
Stems maskOpsOf(const Layer& layer) {
  const std::string kind = layer.className();
  if (kind.ends_with("Embedding")) return {"not_equal"};
  if (kind == "Masking") return {"not_equal", "any"};
  if (kind == "Concatenate") return {"ones_like", "zeros_like", "expand_dims", "logical_or", "concatenate", "any"};
  if (is<ElementwiseMerge>(layer)) return {"logical_or"};
  if (is<SingleHeadAttention>(layer)) return {"convert_to_tensor"};
  return {};
}

/// Visits the calls that make these Symbols, and then those of the Symbols that `visit` gives, each once.
template <class Visit>
void walkBack(Symbols pending, const Visit& visit) {
  std::unordered_set<const Call*> seen;
  while (!pending.empty()) {
    const Call& call = LayerAccess::call(pending.back());
    pending.pop_back();
    if (seen.insert(&call).second) std::ranges::move(visit(call), std::back_inserter(pending));
  }
}

/// The inputs that come with a mask, and for which the call names no other.
Symbols implicitlyMasked(const Call& call) {
  const auto named = namedMasks(call.options, call.inputs.size());
  Symbols masked;
  for (std::size_t index = 0; index < named.size(); ++index) {
    if (!named[index] && LayerAccess::mask(call.inputs[index])) masked.push_back(call.inputs[index]);
  }
  return masked;
}

Stems addedOps(const ModelGraph& graph) {
  Symbols wanted;
  walkBack(graph.outputs().symbols(), [&](const Call& call) {
    const bool looksForMasks = takesMask(*call.layer) || is<GroupQueryAttention>(*call.layer);
    if (looksForMasks && call.options.inputMasks.empty() && !call.options.quirks.dropsMasks) {
      std::ranges::move(implicitlyMasked(call), std::back_inserter(wanted));
    }
    return operandsOf(call.inputs, call.options);
  });
  Stems stems;
  walkBack(std::move(wanted), [&](const Call& call) {
    stems.merge(maskOpsOf(*call.layer));
    // What leaves a nested model gets its mask only as it runs.
    return is<Model>(*call.layer) ? Symbols() : implicitlyMasked(call);
  });
  return stems;
}

/// "any" for "any" and "any_12".
std::string_view stemOf(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && last + 1 < name.size() && name[last] == '_' ? name.substr(0, last) : name;
}

}  // namespace

std::set<std::string> namesThatMaskOpsMayTake(const Layer& layer) {
  const auto* model = dynamic_cast<const Model*>(&layer);
  const Stems stems = model != nullptr ? addedOps(ModelGraph::of(*model)) : Stems();
  std::set<std::string> names;
  for (const LayerState::Sublayer& inner : LayerAccess::state(layer).sublayers) {
    if (const std::string name = inner.layer->name(); stems.contains(stemOf(name))) names.insert(name);
    names.merge(namesThatMaskOpsMayTake(*inner.layer));
  }
  return names;
}

}  // namespace lamina::detail
