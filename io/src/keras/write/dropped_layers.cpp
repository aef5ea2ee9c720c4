#include "core/fail.hpp"
#include "keras/write/rewrites.hpp"
#include "layers/registry.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail {
namespace {

std::vector<int> axesFrom(int first, int rank) {
  std::vector<int> axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

/// A layer of another class, with those of the original's options that it has too.
LayerPtr withSameOptions(const Site& site, std::string_view className, const Config& own) {
  Config config = site.config;
  for (const auto& [key, value] : own) config.set(key, value);
  return makeBuiltIn(className, config,
                     [](const ConfigValue&) -> LayerPtr { throw std::logic_error("the activation is a name"); });
}

ConfigValue biasAxes(const Site& site, const char* axes) {
  return site.config.get<bool>("use_bias") ? ConfigValue(axes) : ConfigValue();
}

Symbol highway(const Site& site) {
  const int units = ConfigValue(site.x().shape()[1]).as<int>();
  const Symbol y = site.callWithWeights(*withSameOptions(site, "Dense", {{"units", units}}), site.x(),
                                        {{"kernel", "kernel"}, {"bias", "bias"}});
  const Symbol gate =
      site.callWithWeights(Dense(units, {.activation = "sigmoid", .useBias = site.config.get<bool>("use_bias")}),
                           site.x(), {{"kernel", "gate_kernel"}, {"bias", "gate_bias"}});
  return site.op("Add", {site.x(), site.op("Multiply", {gate, site.op("Subtract", {y, site.x()})})});
}

Symbol maxout(const Site& site) {
  const LayerPtr pieces =
      withSameOptions(site, "EinsumDense",
                      {{"equation", "bi,piu->bpu"},
                       {"activation", "linear"},
                       {"bias_axes", biasAxes(site, "pu")},
                       {"output_shape", ConfigValue::List{site.config.at("pieces"), site.config.at("units")}}});
  return site.activate(site.call(GlobalMaxPooling1D(),
                                 {site.callWithWeights(*pieces, site.x(), {{"kernel", "kernel"}, {"bias", "bias"}})}));
}

Symbol elementWeight(const Site& site, const std::string& name) {
  return site.weightLike(site.x(), name, axesFrom(1, site.x().shape().rank()));
}

Symbol parametricSoftplus(const Site& site) {
  const Symbol curve = site.op("Softplus", {site.op("Multiply", {site.x(), elementWeight(site, "betas")})});
  return site.op("Multiply", {curve, elementWeight(site, "alphas")});
}

Symbol sRelu(const Site& site) {
  const Symbol left = elementWeight(site, "t_left");
  const Symbol right = site.op("Add", {left, site.op("Absolute", {elementWeight(site, "t_right")})});
  const Symbol middle = site.op("Minimum", {site.op("Maximum", {site.x(), left}), right});
  const Symbol beyond = site.op("Subtract", {site.x(), middle});
  const Symbol slope = site.op(
      "Where", {site.op("Less", {site.x(), left}), elementWeight(site, "a_left"), elementWeight(site, "a_right")});
  return site.op("Add", {middle, site.op("Multiply", {beyond, slope})});
}

/// For each output position, where the elements of its window are in a flattened sample.
Argument windowIndices(const Site& site, bool channelsFirst) {
  const Shape sample = site.x().shape().slice(1);
  const auto sizes = site.config.get<std::vector<int>>("kernel_size");
  const auto strides = site.config.get<std::vector<int>>("strides");
  Tensor starts = Tensor::of<std::int32_t>({1}, {0});
  Tensor taps = starts;
  const auto outerSum = [](const Tensor& outer, const Tensor& inner) {
    return ops::reshape(ops::expandDims(outer, -1) + inner, {-1});
  };
  for (int axis = 0; axis < sample.rank(); ++axis) {
    const std::int64_t step = sample.slice(axis + 1).elementCount();
    const int spatial = channelsFirst ? axis - 1 : axis;
    const bool isSpatial = spatial >= 0 && spatial < std::ssize(sizes);
    taps = outerSum(taps, ops::arange(isSpatial ? sizes[spatial] : sample[axis]) * step);
    if (isSpatial)
      starts = outerSum(
          starts, ops::arange((sample[axis] - sizes[spatial]) / strides[spatial] + 1) * (step * strides[spatial]));
  }
  Argument::List rows;
  for (const std::int32_t start : starts.values<std::int32_t>())
    rows.emplace_back((taps + start).toVector<std::int32_t>());
  return rows;
}

Symbol locallyConnected(const Site& site) {
  const bool channelsFirst = site.config.at("data_format") == "channels_first";
  const Symbol windows = site.op("Take", {site.call(Flatten(), {site.x()})},
                                 {{"indices", windowIndices(site, channelsFirst)}, {"axis", 1}});
  const Dim positions = windows.shape()[1];
  const Dim filters = site.config.get<Dim>("filters");
  const LayerPtr products =
      withSameOptions(site, "EinsumDense",
                      {{"equation", channelsFirst ? "bpw,pwf->bfp" : "bpw,pwf->bpf"},
                       {"output_shape", channelsFirst ? Shape{filters, positions} : Shape{positions, filters}},
                       {"activation", "linear"},
                       {"bias_axes", biasAxes(site, "pf")}});
  const Symbol y = site.callWithWeights(*products, windows, {{"kernel", "kernel"}, {"bias", "bias"}});
  return site.activate(site.call(Reshape(site.layer.computeOutputShape(site.x().shape()).slice(1)), {y}));
}

/// Keras 1's modes 1 and 2, which use no stored statistics.
Symbol normalizedAtOnce(const Site& site) {
  const Shape& shape = site.x().shape();
  const bool isPerSample = site.config.at("keras1_mode") == 1;
  const int axis = shape.resolveAxis(site.config.get<int>("axis"));
  std::vector<int> axes = axesFrom(isPerSample ? shape.rank() - 1 : 0, shape.rank());
  if (!isPerSample) std::erase(axes, axis);
  const NamedArguments reducing{{"axis", axes}, {"keepdims", true}};
  const NamedArguments plusEpsilon{{"x2", site.config.get<double>("epsilon")}};
  Symbol deviation = site.op("Sqrt", {site.op("Add", {site.op("Var", {site.x()}, reducing)}, plusEpsilon)});
  if (isPerSample) deviation = site.op("Add", {deviation}, plusEpsilon);
  const Symbol y =
      site.op("Divide", {site.op("Subtract", {site.x(), site.op("Mean", {site.x()}, reducing)}), deviation});
  return site.op("Add", {site.op("Multiply", {y, site.weightLike(site.x(), "gamma", {axis})}),
                         site.weightLike(site.x(), "beta", {axis})});
}

/// The axes with their own statistics become one, and last.
StandIn normalizedOverSeveralAxes(const Site& site) {
  const Shape& shape = site.x().shape();
  std::vector<bool> isKept(shape.rank());
  for (const int axis : site.config.get<std::vector<int>>("axis")) isKept[shape.resolveAxis(axis)] = true;
  std::vector<int> order = axesFrom(1, shape.rank());
  const auto keptCount =
      static_cast<int>(std::ranges::stable_partition(order, [&](int axis) { return !isKept[axis]; }).size());
  if (isKept[0] || std::ranges::count(shape.slice(1), None) > 1) return std::nullopt;
  std::vector<int> undo(order.size());
  for (int place = 0; place < std::ssize(order); ++place) undo[order[place] - 1] = place + 1;

  const Symbol moved = site.call(Permute(order), {site.x()});
  Shape sample;
  for (const Dim size : moved.shape().slice(1)) sample.append(size.valueOr(-1));
  const Symbol flat = site.call(Reshape({-1, sample.slice(-keptCount).product()}), {moved});
  Site::WeightNames same;
  for (const VariablePtr& variable : LayerAccess::state(site.layer).variables)
    same[variable->name()] = variable->name();
  const Symbol y = site.callWithWeights(*withSameOptions(site, "BatchNormalization", {{"axis", -1}}), flat, same);
  return Symbols{site.call(Permute(undo), {site.call(Reshape(sample), {y})})};
}

/// A frozen BatchNormalization does the same.
Symbol storedNormalization(const Site& site) {
  const auto axes = site.config.get<std::vector<int>>("axis", {});
  if (!site.is("Normalization") || axes.size() != 1 || site.config.get<bool>("invert")) {
    fail<ValueError>("{}: from an .h5 file, Keras would ignore the statistics of a Normalization here: save as .keras",
                     label(site.layer));
  }
  const BatchNormalization standIn({.axis = axes, .epsilon = 1e-14F, .center = false, .scale = false});
  Symbol y = site.callWithWeights(standIn, site.x(), {{"moving_mean", "mean"}, {"moving_variance", "variance"}});
  y.layer().setTrainable(false);
  return site.config.contains("old_mask_rules") ? withoutMask(site, y) : y;
}

bool hidesNormalization(const Site& site) {
  const bool isWhole = !site.is("TimeDistributed");  // whose layer is exported on its own
  return isWhole && !site.className.empty() &&
         std::ranges::any_of(variablesOf(site.layer),
                             [&](const HeldVariable& held) { return site.exporter().losesStatisticsOf(*held.owner); });
}

/// For a layer that hands its input's mask on, which its stand-in has lost.
StandIn keepingMask(const Site& site, StandIn outputs) {
  if (!outputs || !LayerAccess::mask(site.x())) return outputs;
  const std::optional<Symbol> mask = maskOf(site, site.x());
  return mask ? StandIn({withMask(site, outputs->at(0), *mask)}) : std::nullopt;
}

}  // namespace

StandIn rewriteDroppedLayer(Site& site) {
  if (site.config.get<ConfigValue>("activation", {}).isConfig()) return std::nullopt;
  if (hidesNormalization(site)) return Symbols{storedNormalization(site)};
  if (site.is("Highway")) return Symbols{highway(site)};
  if (site.is("MaxoutDense")) return Symbols{maxout(site)};
  if (site.is("ParametricSoftplus")) return keepingMask(site, Symbols{parametricSoftplus(site)});
  if (site.is("SReLU")) return keepingMask(site, Symbols{sRelu(site)});
  if (site.className.starts_with("LocallyConnected")) return Symbols{locallyConnected(site)};
  if (site.is("ThresholdedReLU") && site.config.get<float>("theta") >= 0) {
    return Symbols{site.call(ReLU({.threshold = site.config.get<float>("theta")}), site.inputs)};
  }
  if ((site.is("RandomHeight") || site.is("RandomWidth")) && site.options.training != true)
    return Symbols{site.call(Identity(), site.inputs)};
  if (site.config.contains("keras1_mode")) return keepingMask(site, Symbols{normalizedAtOnce(site)});
  if (site.is("BatchNormalization") && site.config.at("axis").isList())
    return keepingMask(site, normalizedOverSeveralAxes(site));
  return std::nullopt;
}

}  // namespace lamina::detail
