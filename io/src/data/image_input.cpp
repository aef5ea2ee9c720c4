#include "io/image_input.hpp"

#include "core/fail.hpp"
#include "layers/operation.hpp"
#include "models/model_graph.hpp"

#include <algorithm>
#include <array>

namespace lamina::detail {
namespace {

struct Guess {
  PixelScale scale;
  std::string reason;
};

/// The families of `keras.applications` that leave scaling to `preprocess_input`, by the names that Keras gives them.
std::optional<Guess> guessFromName(const std::string& name) {
  const auto guess = [&](PixelScale scale) { return Guess{scale, fmt::format("as Keras does for {}", quote(name))}; };
  const auto startsWithAny = [&](std::initializer_list<std::string_view> stems) {
    return std::ranges::any_of(stems, [&](std::string_view stem) { return name.starts_with(stem); });
  };
  if (startsWithAny({"resnet50v2", "resnet101v2", "resnet152v2", "mobilenet_", "mobilenetv2", "inception_v3",
                     "inception_resnet_v2", "xception", "NASNet", "nasnet"})) {
    return guess(PixelScale::MinusOneToOne);
  }
  if (startsWithAny({"resnet50", "resnet101", "resnet152", "vgg16", "vgg19"})) return guess(PixelScale::Caffe);
  return startsWithAny({"densenet"}) ? std::optional(guess(PixelScale::Torch)) : std::nullopt;
}

bool scales(const Layer& layer) {
  constexpr std::array arithmetic{"Divide", "TrueDivide", "Multiply", "Subtract", "Add"};
  const std::string className = layer.className();
  if (dynamic_cast<const Operation*>(&layer) != nullptr) return std::ranges::count(arithmetic, className) != 0;
  const auto innerScales = [](const LayerState::Sublayer& inner) { return scales(*inner.layer); };
  return className == "Rescaling" || className == "Normalization" ||
         (className == "Pipeline" && std::ranges::any_of(LayerAccess::state(layer).sublayers, innerScales));
}

/// Follows an input as far as the first layers with weights.
std::optional<Guess> guessScale(const Model& model, std::size_t input) {
  const std::vector<ModelGraph::Step>& steps = ModelGraph::of(model).steps();
  std::vector<bool> hasPixels(steps.size());
  hasPixels[input] = true;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const ModelGraph::Step& step = steps[index];
    const auto operand =
        std::ranges::find_if(step.inputs, [&](ModelGraph::Value from) { return hasPixels[from.step]; });
    if (operand == step.inputs.end()) continue;
    if (const auto* nested = dynamic_cast<const Model*>(step.layer.get())) {
      if (std::optional<Guess> guess = guessScale(*nested, operand - step.inputs.begin())) return guess;
    } else if (scales(*step.layer)) {
      return Guess{PixelScale::ZeroTo255,
                   fmt::format("as the model's layer {} scales them", quote(step.layer->name()))};
    }
    hasPixels[index] = step.layer->paramCount() == 0;
  }
  return guessFromName(model.name());
}

std::string_view describe(PixelScale scale) {
  switch (scale) {
    case PixelScale::ZeroTo255: return "from 0 to 255";
    case PixelScale::ZeroToOne: return "from 0 to 1";
    case PixelScale::MinusOneToOne: return "from -1 to 1";
    case PixelScale::Caffe: return "in caffe's scale (BGR, less ImageNet's means)";
    case PixelScale::Torch: break;
  }
  return "in torch's scale (standardised with ImageNet's statistics)";
}

ImageOptions layoutOf(const Shape& shape) {
  const auto countsChannels = [](Dim size) { return size == 1 || size == 3 || size == 4; };
  const auto channels = [](Dim size) { return static_cast<int>(size.valueOr(3)); };
  if (shape.rank() == 3) return {shape[1], shape[2], 1};
  if (shape.rank() == 4 && !countsChannels(shape[3]) && countsChannels(shape[1])) {
    return {
        .height = shape[2], .width = shape[3], .channels = channels(shape[1]), .dataFormat = DataFormat::ChannelsFirst};
  }
  if (shape.rank() == 4 && countsChannels(shape[3].valueOr(3))) return {shape[1], shape[2], channels(shape[3])};
  fail<ShapeError>("it is an image, but the model's input has the shape {}", shape);
}

}  // namespace

ImageInput imageInputOf(const Model& model, std::size_t input, std::optional<PixelScale> scale) {
  const Symbol& symbol = model.inputs()[input];
  ImageOptions options = layoutOf(symbol.shape());
  std::optional<Guess> guess = scale ? std::nullopt : guessScale(model, input);
  if (symbol.dtype() != DType::Float32) {
    if (scale && scale != PixelScale::ZeroTo255) throw ValueError("the model takes integers, so pixels are not scaled");
    guess = {PixelScale::ZeroTo255, "as the model takes integers"};
  }
  if (!guess) guess = {PixelScale::ZeroToOne, "which is a guess"};
  options.scale = scale.value_or(guess->scale);

  const bool isResized = options.height.isKnown() || options.width.isKnown();
  return {options, fmt::format("images are {}{}, with pixels {}{}",
                               options.channels == 1   ? "grey"
                               : options.channels == 3 ? "RGB"
                                                       : "RGBA",
                               isResized ? fmt::format(" at the size {}", Shape{options.height, options.width}) : "",
                               describe(options.scale), scale ? "" : ", " + guess->reason + " (see --scale)")};
}

}  // namespace lamina::detail
