#include "core/tensor_access.hpp"
#include "keras/write/rewrites.hpp"
#include "layers/operation.hpp"
#include "models/model_graph.hpp"

namespace lamina::detail {
namespace {

const Layer& sublayer(const Site& site, std::size_t index) {
  return *LayerAccess::state(site.layer).sublayers.at(index).layer;
}

Symbol swapBatchAndSteps(const Site& site, const Symbol& x) {
  return site.op("Swapaxes", {x}, {{"axis1", 0}, {"axis2", 1}});
}

/// The mask that a recurrent call obeys.
std::optional<Symbol> obeyedMask(const Site& site) {
  if (site.options.quirks.ignoreMask) return std::nullopt;
  return site.options.mask ? site.options.mask : maskOf(site, site.x());
}

bool hasMask(const Site& site) { return site.options.mask || LayerAccess::mask(site.x()); }

StandIn batchMajor(const Site& site) {
  if (hasMask(site)) return std::nullopt;
  Symbols outputs = site.callVariant({{"time_major", false}}, {swapBatchAndSteps(site, site.x())}, site.options);
  if (site.config.get<bool>("return_sequences")) outputs[0] = swapBatchAndSteps(site, outputs[0]);
  return outputs;
}

/// Its two layers on their own, which keeps them from giving zeros at masked steps.
StandIn twoDirections(const Site& site, const Config& inner) {
  const std::optional<Symbol> mask = obeyedMask(site);
  if (hasMask(site) && !mask) return std::nullopt;
  const Symbols& states = site.options.initialState;
  const auto middle = states.begin() + std::ssize(states) / 2;
  const auto run = [&](std::size_t direction, Symbols initial) {
    return site.exporter().exportCall(
        sublayer(site, direction), site.inputs,
        {.mask = mask, .initialState = std::move(initial), .training = site.options.training});
  };
  const Symbols ahead = run(0, {states.begin(), middle});
  const Symbols back = run(1, {middle, states.end()});
  const bool givesSequences = inner.get<bool>("return_sequences");
  Symbols outputs{
      withoutMask(site, ahead[0]),
      givesSequences ? site.op("Flip", {back[0]}, {{"axis", inner.contains("time_major") ? 0 : 1}}) : back[0]};
  const ConfigValue& mode = site.config.at("merge_mode");
  if (mode == "concat") outputs = {site.op("Concatenate", outputs, {{"axis", -1}})};
  if (mode == "mul") outputs = {site.op("Multiply", outputs)};
  if (mode == "sum" || mode == "ave") outputs = {site.op("Add", outputs)};
  if (mode == "ave") outputs = {site.op("Divide", outputs, {{"x2", 2}})};
  for (Symbol& output : outputs) output = givesSequences && mask ? withMask(site, output, *mask) : output;
  for (const Symbols* results : {&ahead, &back}) outputs.insert(outputs.end(), results->begin() + 1, results->end());
  return outputs;
}

StandIn bidirectional(const Site& site) {
  const Config inner = sublayer(site, 0).config();
  const bool repeatsMaskedSteps = site.config.contains("zero_masked_steps");
  if (repeatsMaskedSteps && hasMask(site)) site.exporter().noteMaskRewrite();
  if (inner.contains("time_major") || (repeatsMaskedSteps && hasMask(site) && inner.get<bool>("return_sequences")))
    return twoDirections(site, inner);
  return repeatsMaskedSteps ? StandIn(site.callVariant({{"zero_masked_steps", true}}, site.inputs, site.options))
                            : std::nullopt;
}

/// Its layer is exported on its own, for one step.
StandIn timeDistributed(const Site& site) {
  Exporter& exporter = site.exporter();
  Symbols steps;
  bool masksWithinSteps = false;
  for (const Symbol& x : site.inputs) {
    const Mask mask =
        site.options.mask && steps.empty() ? LayerAccess::placeholder(*site.options.mask) : LayerAccess::mask(x);
    const Mask stepMask = mask && mask->rank() > 2
                              ? Mask(TensorAccess::abstract({Shape{None} + mask->shape().slice(2), DType::Bool}))
                              : Mask();
    masksWithinSteps = masksWithinSteps || stepMask;
    steps.push_back(exporter.inputLike({Shape{None} + x.shape().slice(2), x.dtype()}, stepMask, site.layer.name()));
  }
  const Symbols results = exporter.exportCall(sublayer(site, 0), steps, {});
  // Keras 2 handed on the masks from inside, which Keras 3 cannot be made to.
  const bool masksResults =
      std::ranges::any_of(results, [](const Symbol& result) { return LayerAccess::mask(result).has_value(); });
  if (site.config.contains("old_mask_rules") && (masksWithinSteps || masksResults)) {
    exporter.noteMaskRewrite();
    return std::nullopt;
  }
  const LayerPtr wrapper = exporter.part(site.layer, "wrapper", [&] {
    const bool isOneLayer =
        LayerAccess::call(results[0]).inputs == steps && Operation::nodeOf(results[0].layer()) == nullptr;
    if (isOneLayer) return TimeDistributed(results[0].layer(), {}).share();
    return TimeDistributed(Model(steps, results, {.name = exporter.freshName(site.layer.name())}), {}).share();
  });
  return wrapper->invoke(site.inputs, site.options);
}

}  // namespace

StandIn rewriteSequences(Site& site) {
  if (site.is("TimeDistributed")) return timeDistributed(site);
  if (site.is("Bidirectional")) return bidirectional(site);
  return site.config.contains("time_major") ? batchMajor(site) : std::nullopt;
}

}  // namespace lamina::detail
