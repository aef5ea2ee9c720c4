#pragma once

#include "commands.hpp"

namespace lamina::cli {

/// Nothing unless the one `--input` is a folder, and there is no `--target`. Its samples are fitted to the model's
/// input, and their labels to its output and its loss.
std::optional<SampleSet> classFoldersOf(const Model& model, const Arguments& arguments, bool shuffles);

}  // namespace lamina::cli
