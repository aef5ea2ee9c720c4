#pragma once

#include <lamina/core/ops/scan.hpp>

namespace lamina::detail {

/// As `ops::scan`, but it needs no items to count its `steps`. See op::Scan for `isReversed`.
ScanValues loop(const std::function<ScanValues(const ScanValues&)>& step, const ScanValues& initial, Dim steps,
                bool isReversed);

/// The `key`, and then the number of the current step in each loop that this thread is tracing inside the key's graph.
Tensors randomOperands(const Tensor& key);

}  // namespace lamina::detail
