// Turns what any Keras wrote into the one form that the rest of lamina reads, which is Keras 3's.
#pragma once

#include <lamina/core/tensor.hpp>

#include "keras/dialects/dialect.hpp"

#include <optional>
#include <string>

namespace lamina::detail {

struct CanonicalLayer {
  std::string className;
  std::string name;
  bool trainable = true;
  Config options{};  ///< Without the keys that are known to change nothing
};

/// From a layer's "class_name" and "config".
CanonicalLayer canonicalLayer(const std::string& className, const Config& config, const Dialect& dialect);

/// Keras 2's hard_sigmoid as layers, which Keras 3 accepts in place of an activation's name.
const Config& oldHardSigmoid();

void renameKey(Config& options, std::string_view from, std::string_view to);

/// The list inside a tuple that Keras 2 or 3 tagged, or null if the value is something else.
const ConfigValue* tupleItems(const ConfigValue& value);

/// Whether it is a list or an object with more of those inside it. A long list of numbers need not be copied.
bool isNested(const ConfigValue& value);

/// Unwraps the arrays, tuples and functions that Keras tags with a class. Layers inside are left as they are.
ConfigValue untagged(const ConfigValue& value);

/// The shape and dtype of the input that a layer's config declares, if it does.
std::optional<TensorType> declaredInput(const Config& config);

}  // namespace lamina::detail
