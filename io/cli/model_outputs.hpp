// The `--output` files of the commands that save a model.
#pragma once

#include "commands.hpp"
#include "core/fail.hpp"
#include "io/output_files.hpp"

#include <algorithm>
#include <span>

namespace lamina::cli {

/// Throws UsageError for a name with none of the known endings.
inline detail::SaveFormat outputFormatOf(const std::string& output) {
  return asUsage([&] { return detail::saveFormatOf(output); });
}

/// "the layer 'a'", or "the layers 'a', 'b', 'c' and 4 more".
inline std::string describeLayerNames(const std::vector<std::string>& names) {
  std::vector<std::string> shown;
  for (const std::string& name : std::span(names).first(std::min<std::size_t>(names.size(), 3)))
    shown.push_back(detail::quote(name));
  return fmt::format("the layer{} {}{}", names.size() == 1 ? "" : "s", fmt::join(shown, ", "),
                     names.size() > shown.size() ? fmt::format(" and {} more", names.size() - shown.size()) : "");
}

/// None of the files appears until all are written.
inline void saveToAll(const Model& model, const std::vector<std::string>& outputs) {
  std::vector<detail::PendingFile> files;
  files.reserve(outputs.size());
  std::vector<std::string> beyondKeras;
  for (const std::string& output : outputs) files.push_back(detail::prepareModelFile(model, output, &beyondKeras));
  for (detail::PendingFile& file : files) file.commit();
  if (!beyondKeras.empty())
    note(fmt::format("lamina reopens what it saved, but stock Keras will refuse it: it has nothing that is exactly {}",
                     describeLayerNames(beyondKeras)));
}

}  // namespace lamina::cli
