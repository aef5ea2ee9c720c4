#include "model_outputs.hpp"
#include "model_source.hpp"

namespace lamina::cli {

void convert(const Arguments& arguments) {
  bool needsWeights = false;
  for (const std::string& output : arguments.outputs) {
    needsWeights = outputFormatOf(output) != detail::SaveFormat::Json || needsWeights;
  }
  LoadOptions options = loadOptionsOf(arguments);
  options.compile = true;
  const Model model = needsWeights ? modelOf(arguments.model, options) : architectureOf(arguments.model, options);
  saveToAll(model, arguments.outputs);
}

}  // namespace lamina::cli
