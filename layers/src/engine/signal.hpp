#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// A tapering window by its name in SciPy. A periodic one is a symmetric one of one more point, less its last.
std::vector<double> signalWindow(std::string_view name, std::int64_t length, bool periodic);

}  // namespace lamina::detail
