#include "core/decimals.hpp"

#include <fast_float/fast_float.h>

#include <cmath>

namespace lamina::detail {

std::from_chars_result readDecimal(std::string_view text, double& value) {
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  // Its early releases give infinity for a number that is too large.
  const bool overflows = error == std::errc() && std::isinf(value) && end[-1] >= '0' && end[-1] <= '9';
  return {end, overflows ? std::errc::result_out_of_range : error};
}

}  // namespace lamina::detail
