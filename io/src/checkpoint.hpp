// All that training needs to go on, for a program that can build the layers again: an HDF5 file with each variable as
// it is, LoRA's factors too, and the optimizer in Keras 3's layout.
#pragma once

#include "models/trainee.hpp"

#include <filesystem>

namespace lamina::detail {

void writeCheckpoint(const Trainee& trainee, int epochs, const std::filesystem::path& path);

/// Gives the number of epochs that were done.
int readCheckpoint(const Trainee& trainee, const std::filesystem::path& path);

}  // namespace lamina::detail
