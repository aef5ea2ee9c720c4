#pragma once

#include "import/tensorflow/machine.hpp"

namespace lamina::detail::tf {

/// A While as one `scan`, if it ends when a counter reaches a bound that is known. Nothing for any other.
std::optional<Values> scanCountedLoop(const Operands& in, const Function& condition, const Function& step);

}  // namespace lamina::detail::tf
