// The bad values that a run can meet, in the same words on every device.
#pragma once

#include "core/fail.hpp"

#include <cstdint>

namespace lamina::detail {

[[noreturn]] inline void failAsNotAnId(float value) { fail<ValueError>("expected whole numbers, but got {}", value); }

[[noreturn]] inline void failAsOutOfRange(std::int64_t index, std::int64_t size) {
  fail<ValueError>("the index {} is out of range for a size of {}", index, size);
}

}  // namespace lamina::detail
