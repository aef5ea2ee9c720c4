// What the layers that give categories share.
#pragma once

#include <lamina/core/ops.hpp>
#include <lamina/layers/categories.hpp>

#include "core/text.hpp"

namespace lamina::detail {

void describeOutputMode(Fields& fields, OutputMode& mode);
void describeSalt(Fields& fields, std::vector<std::int64_t>& salt);
/// From no numbers, one or two.
Salt saltOf(const std::vector<std::int64_t>& numbers);

/// Ids outside [0, depth) are in no category. `OutputMode::TfIdf` gives the plain counts.
Tensor encodeIds(const Tensor& ids, OutputMode mode, Dim depth, const Operand& weights = 1);

}  // namespace lamina::detail
