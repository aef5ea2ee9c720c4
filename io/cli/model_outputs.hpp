// The `--output` files of the commands that save a model.
#pragma once

#include "commands.hpp"
#include "io/output_files.hpp"

namespace lamina::cli {

/// Throws UsageError for a name with none of the known endings.
inline detail::SaveFormat outputFormatOf(const std::string& output) {
  return asUsage([&] { return detail::saveFormatOf(output); });
}

/// None of the files appears until all are written.
inline void saveToAll(const Model& model, const std::vector<std::string>& outputs) {
  std::vector<detail::PendingFile> files;
  files.reserve(outputs.size());
  for (const std::string& output : outputs) files.push_back(detail::prepareModelFile(model, output));
  for (detail::PendingFile& file : files) file.commit();
}

}  // namespace lamina::cli
