// One entry of a layer's "inbound_nodes", in any generation's form.
#pragma once

#include <lamina/core/config.hpp>

#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

/// One output of one call of a layer, as a file numbers them.
struct Reference {
  std::string layer{};
  std::int64_t call = 0;
  std::size_t output = 0;
  ConfigValue shape{};  ///< Keras 3 records these two
  ConfigValue dtype{};
};

/// As Keras 3 saves it: Python's arguments, with each tensor as a "__keras_tensor__".
struct SavedCall {
  ConfigValue::List args;
  Config kwargs;
  bool isFromKeras3 = false;
  bool obeysTraining = false;  ///< Keras 3 saves a `training` argument, but overrides it as it runs
  bool isOfOperation = false;  ///< Then a layer in the op's place takes the tensors, and none of the other arguments
};

/// The key with which lamina marks a call whose `training` was chosen. Keras does not look at it.
inline constexpr std::string_view fixedModeKey = "lamina_fixed_training";

SavedCall readCall(const ConfigValue& node);

/// The tensor that a value stands for, if it is one.
std::optional<Reference> asReference(const ConfigValue& value);

/// Every tensor inside a value, in Keras' order: a dictionary's by sorted key.
std::vector<Reference> referencesIn(const ConfigValue& value);
std::vector<Reference> referencesIn(const SavedCall& call);

/// Turns the bare [name, call, output] triples inside a value into "__keras_tensor__" objects.
ConfigValue withTensorsTagged(const ConfigValue& value);

}  // namespace lamina::detail
