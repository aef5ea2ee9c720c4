#include "commands.hpp"
#include "io/pending_file.hpp"

namespace lamina::cli {

void convert(const Arguments& arguments) {
  bool needsWeights = !arguments.weights.empty();
  for (const std::string& output : arguments.outputs) {
    try {
      needsWeights = detail::saveFormatOf(output) != detail::SaveFormat::Json || needsWeights;
    } catch (const ValueError& error) {
      throw UsageError(error.what());
    }
  }
  LoadOptions options = loadOptionsOf(arguments);
  options.compile = true;
  const Model model = needsWeights ? loadModel(arguments.model, options) : loadArchitecture(arguments.model, options);
  std::vector<detail::PendingFile> files;
  files.reserve(arguments.outputs.size());
  for (const std::string& output : arguments.outputs) files.push_back(detail::prepareModelFile(model, output));
  for (detail::PendingFile& file : files) file.commit();
}

}  // namespace lamina::cli
