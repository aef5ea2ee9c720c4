// On whole numbers.
#pragma once

#include <cstdint>

namespace lamina::detail {

constexpr std::int64_t divideRoundingUp(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

constexpr std::int64_t roundedUp(std::int64_t count, std::int64_t step) { return divideRoundingUp(count, step) * step; }

}  // namespace lamina::detail
