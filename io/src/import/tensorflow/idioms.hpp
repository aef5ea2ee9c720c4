#pragma once

#include "import/tensorflow/function.hpp"

namespace lamina::detail::tf {

/// Puts one node in the place of each chain of ops that lamina can only run as a whole: those of TextVectorization,
/// whose tensors are ragged, a number between equal bounds, and a random op with a seed that changes at each run. What
/// they leave has to be pruned.
void replaceIdioms(Function& function);

}  // namespace lamina::detail::tf
