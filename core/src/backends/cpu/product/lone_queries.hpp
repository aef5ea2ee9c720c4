#pragma once

#include "backends/cpu/kernel.hpp"

namespace lamina::detail::cpu {

/// Attention for one step of queries, as in generating text. It packs nothing, and reads only the keys that its masks
/// show. Nothing for an op that it does not suit.
std::optional<Kernel> loneQueriesKernel(const op::Attention& op, const Signature& signature);

}  // namespace lamina::detail::cpu
