#pragma once

#include "keras/read/description.hpp"

namespace lamina::detail {

/// Whatever form it has in its container. The `options` decide which of a SavedModel's layers run from their traces.
ModelDescription describe(const SavedArchitecture& architecture, const LoadOptions& options);

}  // namespace lamina::detail
