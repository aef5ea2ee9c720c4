#include "keras/read/sketch.hpp"

#include <lamina/models/sequential.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "keras/dialects/canonical.hpp"
#include "layers/tensor_config.hpp"
#include "models/model_graph.hpp"
#include "models/unknown_layer.hpp"

namespace lamina::detail {
namespace {

/// A record can be absent, or be a Python function or a list of shapes. All of those tell nothing.
template <class Read>
TensorType recordOrUnknown(const Read& read) {
  try {
    return read();
  } catch (const Error&) {
    return unknownType;
  }
}

}  // namespace

std::vector<TensorType> Sketch::outputsOf(const Config& object) const {
  if (!trustsRecords_ || object.at("class_name") != "Lambda") return {unknownType};
  return {recordOrUnknown(
      [&] { return TensorType{Shape{None} + untagged(object.at("config").config().at("output_shape")).as<Shape>()}; })};
}

void Sketch::note(std::vector<TensorType>& outputs, const Reference& read, const Config* reader) const {
  constexpr std::size_t mostOutputs = 1024;
  if (read.output >= mostOutputs) fail<FormatError>("the layer {} has no output {}", quote(read.layer), read.output);
  if (read.output >= outputs.size()) outputs.resize(read.output + 1, unknownType);
  if (!trustsRecords_) return;
  TensorType type =
      recordOrUnknown([&] { return TensorType{untagged(read.shape).as<Shape>(), nearestDType(read.dtype.text())}; });
  if (type == unknownType && reader != nullptr && reader->contains("build_config")) {
    type = recordOrUnknown([&] {
      return TensorType{untagged(reader->at("build_config").config().at("input_shape")).as<Shape>().with(0, None)};
    });
  }
  if (type != unknownType) outputs[read.output] = type;
}

Symbols Sketch::link(const Layer& layer, const Symbols& inputs, const CallOptions& options,
                     const std::vector<TensorType>& outputs) {
  MaskedTensors results{{}, Masks(outputs.size())};
  for (const TensorType& type : outputs) results.values.push_back(TensorAccess::abstract(type));
  return LayerAccess::link(layer, inputs, options, results);
}

Model Sketch::sequence(const std::optional<Symbol>& input, const Layers& layers,
                       const std::vector<const Config*>& objects, const ModelOptions& options) const {
  Sequential model(input ? *input : link(UnknownLayer("InputLayer", "", ""), {}, {}, {unknownType})[0], options);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    std::vector<TensorType> outputs = outputsOf(*objects[index]);
    note(outputs, {}, index + 1 < layers.size() ? objects[index + 1] : nullptr);
    ModelGraph::of(model).append(
        *layers[index], [&](const Layer& layer, const Symbols& inputs) { return link(layer, inputs, {}, outputs); });
  }
  return model;
}

}  // namespace lamina::detail
