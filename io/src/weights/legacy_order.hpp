// In the legacy layout a nested model is one group: all its trainable weights, and then the rest. Releases differ on
// what freezing does to that order, and some do not record what was frozen.
#pragma once

#include "weights/weights.hpp"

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

/// Vectors of one length are all that a wrong order could swap unnoticed, and their names are the same in every Keras 2
/// and 3.
bool isAnotherVector(const Slot& slot, std::string_view stored);

}  // namespace lamina::detail
