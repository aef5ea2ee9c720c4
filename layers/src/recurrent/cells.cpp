#include <lamina/core/ops.hpp>

#include "core/recurrence.hpp"
#include "core/spatial_axes.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/weight_options.hpp"
#include "layers/evaluation.hpp"
#include "recurrent/settings.hpp"

#include <array>

namespace lamina {
namespace detail {
namespace {

int gateCount(CellKind kind) { return kind == CellKind::SimpleRNN ? 1 : kind == CellKind::GRU ? 3 : 4; }

bool hasMemory(CellKind kind) { return kind == CellKind::LSTM || kind == CellKind::ConvLSTM; }

int gatesOf(const Tensor& kernel, const CellSettings& settings) {
  return static_cast<int>(kernel.shape().back().value() / settings.units);
}

struct GateDropout {
  float rate;
  int masks;  ///< Each is for an equal share of the kernel's columns
  Shape rows;
};

/// A matrix product or a convolution. All the steps of a sequence share the dropout's masks.
Tensor multiply(const Tensor& x, const Tensor& kernel, const ConvOpOptions& window, const GateDropout& dropout,
                std::optional<std::int64_t> seed, Context& context) {
  const bool isDense = kernel.rank() == 2;
  const auto product = [&](const Tensor& input, const Tensor& weights) {
    return isDense ? ops::matmul(input, weights) : ops::conv(input, weights, window);
  };
  if (!context.training() || dropout.rate <= 0) return product(x, kernel);
  const Tensor byStep = ops::reshape(x, dropout.rows + x.shape().slice(1));
  Tensors gates;
  for (const Tensor& share : ops::split(kernel, dropout.masks, -1)) {
    const Tensor draws = context.randomUniform(x.shape().with(0, dropout.rows.back()), seed);
    const Tensor factors = ops::where(ops::greaterEqual(draws, dropout.rate), 1 / (1 - dropout.rate), 0);
    gates.push_back(product(ops::reshape(byStep * factors, x.shape()), share));
  }
  return ops::concatenate(gates, isDense ? -1 : channelAxis(window.dataFormat));
}

}  // namespace

const Cell& asCell(const LayerPtr& layer) {
  const auto* cell = dynamic_cast<const Cell*>(layer.get());
  if (cell == nullptr) fail<ValueError>("expected a recurrent cell, but got {}", layer ? label(*layer) : "none");
  return *cell;
}

Tensors Cell::forward(const Tensors& inputs, Context& context) const {
  const Tensor projected = project(inputs.at(0), inputs.at(0).shape().slice(0, 1), context);
  checkInputCount(shapesOf(inputs), 1 + stateShapes(projected.shape()).size());
  return step(projected, {inputs.begin() + 1, inputs.end()}, context);
}

GatedCell::GatedCell(CellSettings settings)
    : LayerOf(settings.options.name, settings.options.trainable), settings_(std::move(settings)) {
  normalize();
}

std::string GatedCell::className() const {
  constexpr std::array names{"SimpleRNNCell", "GRUCell", "LSTMCell", "ConvLSTMCell"};
  return names.at(static_cast<std::size_t>(settings_.kind));
}

void GatedCell::describe(Fields& fields) {
  LSTMCellOptions& options = settings_.options;
  fields.required(settings_.rank == 0 ? "units" : "filters", settings_.units);
  if (settings_.rank > 0) {
    fields.required("kernel_size", settings_.kernelSize);
    fields("strides", settings_.strides);
    fields("padding", settings_.padding);
    fields("data_format", settings_.dataFormat);
    fields("dilation_rate", settings_.dilationRate);
  }
  fields("activation", options.activation);
  if (settings_.kind != CellKind::SimpleRNN) fields("recurrent_activation", options.recurrentActivation);
  fields("use_bias", options.useBias);
  if (hasMemory(settings_.kind)) fields("unit_forget_bias", options.unitForgetBias);
  if (settings_.kind == CellKind::GRU) fields("reset_after", settings_.resetAfter);
  fields.weight("kernel", options.kernelInitializer, options.kernelRegularizer, options.kernelConstraint);
  fields.weight("recurrent", options.recurrentInitializer, options.recurrentRegularizer, options.recurrentConstraint);
  fields.weight("bias", options.biasInitializer, options.biasRegularizer, options.biasConstraint);
  fields("dropout", options.dropout);
  fields("recurrent_dropout", options.recurrentDropout);
  fields("seed", options.seed);
  normalize();
}

void GatedCell::normalize() {
  checkPositive(settings_.units, settings_.rank == 0 ? "units" : "filters");
  checkFraction(settings_.options.dropout, "dropout");
  checkFraction(settings_.options.recurrentDropout, "recurrent_dropout");
  if (settings_.rank == 0) return;
  settings_.kernelSize = settings_.kernelSize.expand(settings_.rank, "kernel_size");
  settings_.strides = settings_.strides.expand(settings_.rank, "strides");
  settings_.dilationRate = settings_.dilationRate.expand(settings_.rank, "dilation_rate");
}

void GatedCell::checkInputs(const Shapes& inputs) const { checkRank(inputs.at(0), settings_.rank + 2); }

void GatedCell::build(const Shapes& inputs, Builder& builder) const {
  const LSTMCellOptions& options = settings_.options;
  const Dim width = Dim(settings_.units) * gateCount(settings_.kind);
  Shape window;
  for (const int size : settings_.kernelSize.values()) window.append(size);
  builder.addWeight("kernel", window + Shape{inputs[0][channelAxis(settings_.dataFormat)], width},
                    kernelOptions(options));
  builder.addWeight("recurrent_kernel", window + Shape{settings_.units, width},
                    learned(options.recurrentInitializer, options.recurrentRegularizer, options.recurrentConstraint));
  if (options.useBias) {
    WeightOptions bias = biasOptions(options);
    if (hasMemory(settings_.kind) && options.unitForgetBias) bias.initializer = withUnitForgetGate(bias.initializer);
    builder.addWeight("bias", settings_.resetAfter ? Shape{2, width} : Shape{width}, bias);
  }
  options.activation.build("activation", builder);
  options.recurrentActivation.build("recurrent_activation", builder);
}

Tensor GatedCell::recur(const Tensor& state, const Tensor& kernel, Context& context) const {
  const Padding same = settings_.padding == Padding::TheanoSame ? Padding::TheanoSame : Padding::Same;
  const GateDropout dropout{settings_.options.recurrentDropout, gatesOf(kernel, settings_), state.shape().slice(0, 1)};
  return multiply(state, kernel, {.padding = same, .dataFormat = settings_.dataFormat}, dropout, settings_.options.seed,
                  context);
}

Tensor GatedCell::project(const Tensor& x, const Shape& rows, Context& context) const {
  const LSTMCellOptions& options = settings_.options;
  const DataFormat format = settings_.dataFormat;
  const Tensor kernel = context.weight("kernel");
  checkSize(x.shape(), channelAxis(format), kernel.shape()[-2]);
  // As in Keras, the gates share the input's mask unless they are computed apart anyway.
  const bool masksEachGate = options.recurrentDropout > 0 || settings_.rank > 0;
  const GateDropout dropout{options.dropout, masksEachGate ? gatesOf(kernel, settings_) : 1, rows};
  Tensor y = multiply(x, kernel, {settings_.strides, settings_.padding, format, settings_.dilationRate}, dropout,
                      options.seed, context);
  if (!options.useBias) return y;
  const Tensor bias = context.weight("bias");
  return fromChannelsLast(toChannelsLast(y, format) + (settings_.resetAfter ? ops::split(bias, 2)[0] : bias), format);
}

Shapes GatedCell::stateShapes(const Shape& projected) const {
  return Shapes(hasMemory(settings_.kind) ? 2 : 1, projected.with(channelAxis(settings_.dataFormat), settings_.units));
}

Tensors GatedCell::step(const Tensor& projected, const Tensors& states, Context& context) const {
  const LSTMCellOptions& options = settings_.options;
  const Gating gating{[&](const Tensor& x) { return options.recurrentActivation(x, context); },
                      [&](const Tensor& x) { return options.activation(x, context); }};
  const Tensor kernel = context.weight("recurrent_kernel");
  const Tensor& state = states[0];
  if (settings_.kind != CellKind::GRU) {
    const Tensor sums = projected + recur(state, kernel, context);
    if (settings_.kind == CellKind::SimpleRNN) return Tensors(2, gating.activate(sums));
    return lstmStep(sums, channelAxis(settings_.dataFormat), states[1], gating);
  }
  if (settings_.resetAfter) {
    const Tensor product = recur(state, kernel, context);
    return gruStepResettingAfter(
        projected, options.useBias ? product + ops::split(context.weight("bias"), 2)[1] : product, state, gating);
  }
  const Tensor gates = recur(state, ops::sliceAxis(kernel, -1, {.stop = -settings_.units}), context);
  const auto remember = [&](const Tensor& reset) {
    return recur(reset * state, ops::split(kernel, 3, -1)[2], context);
  };
  return gruStep(projected, ops::split(gates, 2, -1), remember, state, gating);
}

std::optional<StandardCell> GatedCell::asStandard(Context& context) const {
  const LSTMCellOptions& options = settings_.options;
  const bool isLstm = settings_.kind == CellKind::LSTM;
  const auto is = [](const ActivationFunction& function, std::string_view name) {
    return !function.layer() && function.name() == name;
  };
  const bool dropsOut = context.training() && (options.dropout > 0 || options.recurrentDropout > 0);
  const bool hasUsualGates = is(options.activation, "tanh") && is(options.recurrentActivation, "sigmoid");
  if (!(isLstm || settings_.resetAfter) || dropsOut || !hasUsualGates) return std::nullopt;
  return StandardCell{isLstm, context.weight("kernel"), context.weight("recurrent_kernel"),
                      options.useBias ? std::optional(context.weight("bias")) : std::nullopt};
}

}  // namespace detail

using detail::CellKind;

SimpleRNNCell::SimpleRNNCell(int units, const SimpleRNNCellOptions& options)
    : LayerOf(cellSettings(CellKind::SimpleRNN, units, options)) {}
GRUCell::GRUCell(int units, const GRUCellOptions& options) : LayerOf(cellSettings(CellKind::GRU, units, options)) {}
LSTMCell::LSTMCell(int units, const LSTMCellOptions& options) : LayerOf(cellSettings(CellKind::LSTM, units, options)) {}

}  // namespace lamina
