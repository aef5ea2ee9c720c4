// In the legacy layout a nested model is one group: all its trainable weights, and then the rest. Releases differ on
// what freezing does to that order, and some do not record what was frozen.
#pragma once

#include "keras/weights/weights.hpp"

namespace lamina::detail {

/// One of a group's variables.
struct Slot {
  LayerPtr leaf;  ///< The outermost layer around it that is neither a model nor a TimeDistributed one
  HeldVariable held;
};

/// In the order that the `orderer` gives them.
std::vector<Slot> slotsOf(const LayerPtr& layer, Orderer orderer, const SavedTraits& traits);

/// The same, unless the arrays' shapes or `names` show that they are in another order.
std::vector<Slot> pairSlots(const LayerPtr& layer, const std::vector<std::string>& names,
                            const std::vector<StoredArray>& arrays, const SavedTraits& traits,
                            const Conventions& conventions);

/// Keras 3's .h5 describes a layer that nested models share once in each, but has its weights once in the group.
/// If that explains why there are fewer `names` than slots, this gives the slots and repeats names to match them.
std::vector<Slot> pairNamesakes(const LayerPtr& layer, std::vector<std::string>& names);

/// Vectors of one length are all that a wrong order could swap unnoticed, and every Keras since 2 names them alike.
bool isAnotherVector(const Slot& slot, std::string_view stored);

}  // namespace lamina::detail
