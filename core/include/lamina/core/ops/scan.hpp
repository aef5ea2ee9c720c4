#pragma once

#include <lamina/core/tensor.hpp>

#include <functional>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// The values that pass from each step to the next, and those that belong to one step or to a sequence of them.
struct ScanValues {
  Tensors carries{};
  Tensors items{};
};

namespace ops {

/// A loop over the first axis of the `items`, as one op. `step` is traced once: it gets the carries and one slice of
/// each item, and gives the next carries and any items to collect. The result has the last carries, and the collected
/// items along a new first axis. It may give numbers of any type, and use any tensor from outside the loop.
ScanValues scan(const std::function<ScanValues(const ScanValues&)>& step, const ScanValues& initial);

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
