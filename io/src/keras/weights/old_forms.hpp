// Keras 1, Theano and the CuDNN layers stored some weights in other forms than lamina's layers take.
#pragma once

#include "keras/weights/weights.hpp"

namespace lamina::detail {

/// Whether the file is from Keras 1, which did not always say so. `names` are those of all its weights.
bool isFromKeras1(const std::optional<std::string>& version, const std::vector<std::string>& names);

/// Converts the `arrays` of a layer, or of a nested model, for its `variables`.
void assignConverted(const Layer& layer, const std::vector<const HeldVariable*>& variables,
                     const std::vector<StoredArray>& arrays, const Conventions& conventions, Assignments& assignments);

}  // namespace lamina::detail
