// The arguments of a call that Keras 3 would refuse, or take in another way.
#include "keras/write/rewrites.hpp"

#include "keras/dialects/call_signature.hpp"
#include "layers/constant.hpp"
#include "layers/mask_quirks.hpp"

#include <lamina/layers/attention.hpp>
#include <lamina/layers/merging.hpp>

namespace lamina::detail {
namespace {

using NamedMasks = std::vector<std::optional<Symbol>>;

bool comesWithMask(const Symbol& x) { return LayerAccess::mask(x).has_value(); }

bool isArray(const Symbol& x) { return ConstantLayer::valueOf(x.layer()) != nullptr; }

/// Whether Keras' merging layers fail on a constant depends on the inputs before it, so it gets the shape of another.
void broadcastConstants(Site& site) {
  const auto other = std::ranges::find_if_not(site.inputs, isArray);
  if (other == site.inputs.end()) return;
  const Symbol& pattern = *other;
  for (Symbol& input : site.inputs) {
    if (!isArray(input) || input.shape().rank() != pattern.shape().rank()) continue;
    input = site.op("Add", {site.op("ZerosLike", {pattern}), input});
  }
}

/// Keras adds or drops a last axis of size 1 as it runs a nested model, but not as it wires one.
void fitRanks(Site& site, const Model& model) {
  for (std::size_t index = 0; index < site.inputs.size(); ++index) {
    Symbol& input = site.inputs[index];
    const int surplus = input.shape().rank() - model.inputs()[index].shape().rank();
    if (surplus == 0 || comesWithMask(input)) continue;
    input = site.op(surplus < 0 ? "ExpandDims" : "Squeeze", {input}, {{"axis", -1}});
  }
}

/// Given a list, Attention looks for no other masks.
void nameOwnMasks(Site& site, NamedMasks& named) {
  for (std::size_t index = 0; index < 2 && !site.options.quirks.dropsMasks; ++index) {
    if (!named[index]) named[index] = maskOf(site, site.inputs[index]);
  }
  site.options.quirks.dropsMasks = true;
}

/// Whether Keras heeds a mask that is named for this input, and passes that one on.
bool heedsNamedMask(const Site& site, std::size_t input) {
  return is<HeadedAttention>(site.layer) ? input > 0 || site.options.quirks.passesOwnMask : takesMask(site.layer);
}

void adaptMasks(Site& site) {
  CallOptions& options = site.options;
  NamedMasks named = namedMasks(options, site.inputs.size());
  if (!options.quirks.dropsMasks && !hasAnyMask(named)) return;
  const bool isSingleHead = is<SingleHeadAttention>(site.layer);
  if (std::ranges::any_of(site.inputs, comesWithMask) && options.quirks.dropsMasks != isSingleHead)
    site.exporter().noteMaskRewrite();
  if (isSingleHead) nameOwnMasks(site, named);
  for (std::size_t index = 0; index < named.size() && !isSingleHead; ++index) {
    Symbol& input = site.inputs[index];
    if (!named[index]) {
      if (options.quirks.dropsMasks) input = withoutMask(site, input);
    } else if (!heedsNamedMask(site, index)) {
      input = withMask(site, copyOfTensor(site, input), *std::exchange(named[index], {}));
    } else if (is<Model>(site.layer) && !options.quirks.attachesMasks) {
      input = copyOfTensor(site, input);  // or its other readers would get the mask too
    }
  }
  options.quirks.dropsMasks = isSingleHead;
  options.mask = std::exchange(named[0], {});
  options.valueMask = is<AttentionLayer>(site.layer) ? std::exchange(named[1], {}) : std::nullopt;
  options.inputMasks = hasAnyMask(named) ? named : NamedMasks();
}

}  // namespace

void adaptCall(Site& site) {
  CallOptions& options = site.options;
  if (site.exporter().isAsFirstRelease()) {
    options.inputMasks.clear();
    options.quirks = {.ignoreMask = options.quirks.ignoreMask,
                      .clearsInputMasks = options.quirks.clearsInputMasks,
                      .walksMasksFirst = true};
    return;
  }
  if (const auto* model = dynamic_cast<const Model*>(&site.layer)) fitRanks(site, *model);
  if (is<ElementwiseMerge>(site.layer)) broadcastConstants(site);
  adaptMasks(site);
}

}  // namespace lamina::detail
