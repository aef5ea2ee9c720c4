#pragma once

#include "keras/write/site.hpp"

namespace lamina::detail {

/// The outputs of what stands in for a call, or nothing to keep it.
using StandIn = std::optional<Symbols>;

/// Layers that Keras 3 dropped.
StandIn rewriteDroppedLayer(Site& site);
/// Convolutions, pools and other spatial layers, with options that it lacks.
StandIn rewriteWindows(Site& site);
/// Recurrent layers and wrappers.
StandIn rewriteSequences(Site& site);
/// Calls in which it would treat masks in another way.
StandIn rewriteMasks(Site& site);
/// A Lambda, TensorFlow's own ops, and arithmetic on sizes.
StandIn rewriteOperation(Site& site);

/// Changes a call's inputs and options, for any layer or model, to those from which Keras 3 computes the same.
void adaptCall(Site& site);

// Keras passes masks along unseen. These bring them into the graph, and back out of it.

/// Nothing if x has no mask, or one that does not cover all its axes but the last.
std::optional<Symbol> maskOf(const Site& site, const Symbol& x);
/// Another tensor to Keras, with the same elements and no mask.
Symbol copyOfTensor(const Site& site, const Symbol& x);

Symbol withoutMask(const Site& site, const Symbol& x);
/// `x` must have no other readers.
Symbol withMask(const Site& site, const Symbol& x, const Symbol& mask);

}  // namespace lamina::detail
