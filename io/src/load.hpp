#pragma once

#include "files/source.hpp"

#include <lamina/io/load.hpp>

namespace lamina::detail {

/// `loadModel`, for a file that may be open already.
Model loadFrom(const Source& source, LoadOptions options);

}  // namespace lamina::detail
