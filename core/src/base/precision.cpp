#include <lamina/core/precision.hpp>

#include <array>

namespace lamina {

std::string_view toString(ComputePrecision precision) {
  constexpr std::array precisionNames{"float32", "bfloat16", "int8"};
  return precisionNames.at(static_cast<std::size_t>(precision));
}

}  // namespace lamina
