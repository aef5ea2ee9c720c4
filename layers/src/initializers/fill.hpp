// The arithmetic of each initializer.
#pragma once

#include <lamina/core/config.hpp>

#include <cstdint>
#include <span>
#include <string_view>

namespace lamina::detail {

struct Fill {
  const Config* config;
  Shape shape;
  std::uint64_t seed;
  std::span<float> values;  ///< Zeros at first
};

void fillConstant(const Fill& fill);
void fillIdentity(const Fill& fill);
void fillNormal(const Fill& fill, bool truncated);
void fillUniform(const Fill& fill);
void fillScaled(const Fill& fill, double scale, std::string_view mode, std::string_view distribution);
void fillOrthogonal(const Fill& fill);
void fillFourier(const Fill& fill);

}  // namespace lamina::detail
