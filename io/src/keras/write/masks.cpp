#include "keras/write/rewrites.hpp"

#include "keras/dialects/call_signature.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

bool isMasked(const Symbol& x) { return LayerAccess::mask(x).has_value(); }

Symbols callByNewRules(const Site& site, const Symbols& inputs, const CallOptions& options = {}) {
  return site.callVariant({{"old_mask_rules", false}}, inputs, options);
}

Symbols withoutMasks(const Site& site) {
  Symbols plain;
  for (const Symbol& input : site.inputs) plain.push_back(withoutMask(site, input));
  return plain;
}

/// A step used to be kept only if every input kept it.
StandIn oldMerge(const Site& site) {
  const Shape& shape = site.x().shape();
  const int axis = site.is("Concatenate") ? shape.resolveAxis(site.config.get<int>("axis")) : shape.rank() - 1;
  const bool joinsMasks = axis != shape.rank() - 1;
  Symbols masks;
  for (const Symbol& input : site.inputs) {
    if (!isMasked(input) && !joinsMasks) continue;
    const std::optional<Symbol> mask =
        isMasked(input) ? maskOf(site, input) : site.op("Any", {site.op("OnesLike", {input})}, {{"axis", -1}});
    if (!mask || input.shape().rank() != shape.rank()) return std::nullopt;
    masks.push_back(*mask);
  }
  Symbol merged = joinsMasks ? site.op("Concatenate", masks, {{"axis", axis}}) : masks[0];
  for (std::size_t index = 1; !joinsMasks && index < masks.size(); ++index)
    merged = site.op("LogicalAnd", {merged, masks[index]});
  return Symbols{withMask(site, callByNewRules(site, withoutMasks(site))[0], merged)};
}

/// A row that is all masked used to get equal shares.
StandIn oldSoftmax(const Site& site) {
  const std::optional<Symbol> mask = site.options.mask ? site.options.mask : maskOf(site, site.x());
  if (!mask) return std::nullopt;
  return Symbols{withMask(site, callByNewRules(site, {site.op("Where", {*mask, site.x()}, {{"x2", -1e9}})})[0], *mask)};
}

/// The same in attention, where keys that are all alike give equal shares.
StandIn oldAttention(const Site& site) {
  const CallOptions& options = site.options;
  if (site.x().shape().rank() != 3 || site.config.get<ConfigValue>("output_shape", {}).isList() ||
      (options.attentionMask && options.attentionMask->shape().rank() > 3)) {
    return std::nullopt;
  }
  const std::optional<Symbol> queryMask = options.mask ? options.mask : maskOf(site, site.x());
  CallOptions withScores = options;
  withScores.returnAttentionScores = true;
  const Symbols plain = withoutMasks(site);
  const Symbols seen = callByNewRules(site, site.inputs, withScores);
  const Symbols blind = callByNewRules(site, {plain[0], plain[1], site.op("ZerosLike", {site.inputs.back()})},
                                       {.training = options.training, .returnAttentionScores = true});
  const Symbol sees =
      site.op("Greater", {site.op("Max", {seen[1]}, {{"axis", std::vector{1, 3}}, {"keepdims", true}})}, {{"x2", 0}});
  Symbols outputs{site.op("Where", {site.op("Squeeze", {sees}, {{"axis", 1}}), seen[0], blind[0]})};
  if (queryMask) outputs[0] = withMask(site, outputs[0], *queryMask);
  if (options.returnAttentionScores) outputs.push_back(site.op("Where", {sees, seen[1], blind[1]}));
  return outputs;
}

StandIn byOldRules(const Site& site, bool hasMasks) {
  if (site.is("TimeDistributed")) return std::nullopt;  // `rewriteSequences` would have, if it could
  if (!hasMasks) return callByNewRules(site, site.inputs, site.options);
  if (site.is("Softmax")) return oldSoftmax(site);
  if (site.className.ends_with("Attention")) return oldAttention(site);
  if (dynamic_cast<const MergingLayer*>(&site.layer) != nullptr) return oldMerge(site);
  return callByNewRules(site, withoutMasks(site));  // the others dropped it
}

/// Keras takes the masks off attention's inputs, so it gets copies of them.
void shieldInputs(Site& site) {
  std::vector<std::pair<Symbol, Symbol>> copies;
  for (Symbol& input : site.inputs) {
    if (!isMasked(input)) continue;
    const auto known = std::ranges::find(copies, input, &std::pair<Symbol, Symbol>::first);
    input = known != copies.end() ? known->second : copies.emplace_back(input, site.call(Rescaling(1), {input})).second;
  }
  site.options.quirks.clearsInputMasks = true;
}

/// Keras gives a recurrent layer with an initial state only the mask that its call names.
void nameMask(Site& site) {
  if (isMasked(site.x())) site.options.mask = maskOf(site, site.x());
  site.options.quirks.ignoreMask = !isMasked(site.x());
}

/// As Keras loads a model, it adds ops that compute these layers' masks, and then orders the layers by their distance
/// from the outputs. It adds none for what happens inside a nested model.
Symbols hidden(const Site& site) {
  const auto body = [&](const Symbols& inputs) { return site.exporter().exportCall(*site.variant({}), inputs, {}); };
  return site.enclose(site.inputs, body).invoke(site.inputs);
}

}  // namespace

std::optional<Symbol> maskOf(const Site& site, const Symbol& x) {
  const Mask mask = LayerAccess::mask(x);
  if (!mask || mask->rank() != x.shape().rank() - 1) return std::nullopt;
  // Rescaling keeps the mask, and Multiply leaves out an input where it is masked.
  const Symbol onesWhereMasked = site.call(Multiply(), {site.call(Rescaling(0), {x}), site.op("OnesLike", {x})});
  return site.op("Any", {site.op("NotEqual", {onesWhereMasked}, {{"x2", 1}})}, {{"axis", -1}});
}

Symbol copyOfTensor(const Site& site, const Symbol& x) { return site.op("Multiply", {x}, {{"x2", 1}}); }

Symbol withoutMask(const Site& site, const Symbol& x) { return isMasked(x) ? copyOfTensor(site, x) : x; }

Symbol withMask(const Site& site, const Symbol& x, const Symbol& mask) {
  return site.enclose({x}, [&](const Symbols& inputs) { return Symbols{site.call(Identity(), inputs)}; })(
      x, {.mask = mask});
}

StandIn rewriteMasks(Site& site) {
  const CallOptions& options = site.options;
  const bool hasMasks = std::ranges::any_of(site.inputs, isMasked) || options.mask || options.valueMask ||
                        options.attentionMask || !options.inputMasks.empty();
  const bool isRecurrent = site.is("Bidirectional") || dynamic_cast<const Recurrent*>(&site.layer) != nullptr;
  const bool hasOldRules = site.config.contains("old_mask_rules");
  const bool keepsInputMasks = keras3ClearsInputMasks(site.layer) && !options.quirks.clearsInputMasks;
  const bool obeysUnnamedMask =
      isRecurrent && !options.initialState.empty() && !options.mask && !options.quirks.ignoreMask;
  if (hasMasks && (hasOldRules || keepsInputMasks || obeysUnnamedMask)) site.exporter().noteMaskRewrite();

  if (hasOldRules) return byOldRules(site, hasMasks);
  if (keepsInputMasks) shieldInputs(site);
  if (obeysUnnamedMask) nameMask(site);
  if (site.surroundings.orderMatters && (site.is("Masking") || (site.is("Concatenate") && hasMasks)))
    return hidden(site);
  return std::nullopt;
}

}  // namespace lamina::detail
