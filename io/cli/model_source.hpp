// MODEL, which is a file's name or "-" for standard input.
#pragma once

#include "commands.hpp"

namespace lamina::cli {

Model modelOf(const std::string& model, const LoadOptions& options);
/// With weights only if `options` names a file of them.
Model architectureOf(const std::string& model, const LoadOptions& options);
ModelSummary summaryOf(const std::string& model, const LoadOptions& options);

/// Prints a summary's problems and hints on standard error, and throws if there are problems.
void reportProblems(const ModelSummary& summary, const std::string& model);

}  // namespace lamina::cli
