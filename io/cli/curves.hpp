#pragma once

#include <lamina/models/training.hpp>

#include <string>

namespace lamina::cli {

/// An SVG with a chart for each log, in which that of the validation data is dashed.
std::string drawCurves(const History& history);

}  // namespace lamina::cli
