#pragma once

#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace lamina::detail::cpu {

/// Rearranges weights, with each output channel multiplied by its scale if that is not null.
using Pack = std::function<void(const float* weights, const float* scale, float* packed)>;

/// Packs constant weights into `bytes`, or finds them packed for another plan. They last as long as some plan uses
/// them. `layout` must differ wherever `pack` does.
std::shared_ptr<const float> packShared(const Tensor& weights, const std::optional<Tensor>& scale,
                                        std::vector<std::int64_t> layout, std::int64_t bytes, const Pack& pack);

}  // namespace lamina::detail::cpu
