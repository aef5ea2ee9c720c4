// From Python's arguments to a layer to lamina's inputs and call options.
#pragma once

#include "keras/dialects/dialect.hpp"
#include "keras/dialects/saved_call.hpp"

#include <lamina/layers/layer.hpp>

#include <functional>

namespace lamina::detail {

struct BoundCall {
  Symbols inputs{};
  CallOptions options{};
};

/// An argument that lamina does not know is an error, unless it is null or false. In a sketch, what depends on the
/// inputs' types and masks is not checked.
BoundCall bindCall(const Layer& layer, const SavedCall& call, const Dialect& dialect, bool isSketch,
                   const std::function<Symbol(const Reference&)>& resolve);

}  // namespace lamina::detail
