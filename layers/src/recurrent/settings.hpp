#pragma once

#include <lamina/layers/cells.hpp>

namespace lamina::detail {

/// From the options of a cell, or of a layer that has one inside.
template <class Options>
CellSettings cellSettings(CellKind kind, int units, const Options& from) {
  CellSettings settings{kind, units};
  LSTMCellOptions& to = settings.options;
  to = {.activation = from.activation,
        .useBias = from.useBias,
        .kernelInitializer = from.kernelInitializer,
        .recurrentInitializer = from.recurrentInitializer,
        .biasInitializer = from.biasInitializer,
        .kernelRegularizer = from.kernelRegularizer,
        .recurrentRegularizer = from.recurrentRegularizer,
        .biasRegularizer = from.biasRegularizer,
        .kernelConstraint = from.kernelConstraint,
        .recurrentConstraint = from.recurrentConstraint,
        .biasConstraint = from.biasConstraint,
        .dropout = from.dropout,
        .recurrentDropout = from.recurrentDropout,
        .seed = from.seed};
  if constexpr (requires { from.recurrentActivation; }) to.recurrentActivation = from.recurrentActivation;
  if constexpr (requires { from.unitForgetBias; }) to.unitForgetBias = from.unitForgetBias;
  if constexpr (requires { from.resetAfter; }) settings.resetAfter = from.resetAfter;
  if constexpr (!requires { from.returnSequences; }) {  // otherwise these are the layer's, not the cell's
    to.trainable = from.trainable;
    to.name = from.name;
  }
  return settings;
}

/// Throws ValueError unless the layer is a cell.
const Cell& asCell(const LayerPtr& layer);

}  // namespace lamina::detail
