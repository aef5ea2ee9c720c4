#include "commands.hpp"
#include "model_outputs.hpp"

namespace lamina::cli {

void convert(const Arguments& arguments) {
  bool needsWeights = !arguments.weights.empty();
  for (const std::string& output : arguments.outputs) {
    needsWeights = outputFormatOf(output) != detail::SaveFormat::Json || needsWeights;
  }
  LoadOptions options = loadOptionsOf(arguments);
  options.compile = true;
  const Model model = needsWeights ? loadModel(arguments.model, options) : loadArchitecture(arguments.model, options);
  saveToAll(model, arguments.outputs);
}

}  // namespace lamina::cli
