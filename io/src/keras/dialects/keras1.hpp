// Keras 1's configs, rewritten as Keras 2's.
#pragma once

#include <lamina/core/config.hpp>

#include "keras/dialects/dialect.hpp"

#include <functional>
#include <string>

namespace lamina::detail {

/// A whole model. Keras 2 kept a few of Keras 1's layers for a while, so it may be from either.
Config upgradeKeras1(const Config& model, const Dialect& dialect);

/// One layer's class and config. `dimOrdering` is for the layers that did not save their own.
Config upgradeKeras1Layer(const Config& object, const Dialect& dialect,
                          const std::function<std::string()>& dimOrdering);

}  // namespace lamina::detail
