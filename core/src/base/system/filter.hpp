#pragma once

#include "core/system.hpp"

#include <array>

namespace lamina::detail {

/// Runs the command with these as its standard streams, and tells whether it succeeded. Throws IoError if it cannot
/// start.
bool runProgram(std::vector<std::string> command, const std::array<Stream, 3>& streams);

}  // namespace lamina::detail
