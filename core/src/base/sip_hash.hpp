#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lamina::detail {

/// SipHash-2-4, by Aumasson and Bernstein.
std::uint64_t sipHash(const std::array<std::uint64_t, 2>& key, std::string_view message);

}  // namespace lamina::detail
