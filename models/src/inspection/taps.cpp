#include "inspection/taps.hpp"

#include <lamina/layers/core.hpp>

#include "core/tensor_access.hpp"
#include "inspection/walk.hpp"

namespace lamina::detail {
namespace {

/// Traces the whole model, so that masks and modes are just as they are in it. Compiling drops what nothing reads.
class Tap final : public LayerOf<Tap> {
 public:
  Tap(const Model& model, std::vector<bool> wanted)
      : LayerOf(model.name()), model_(model), wanted_(std::move(wanted)) {}

  std::string className() const override { return model_.className(); }

  Tensors forward(const Tensors& inputs, Context& context) const override {
    Tensors tapped;
    std::size_t site = 0;
    walk(model_, Evaluation::of(context), inputs,
         [&](const std::string& /*path*/, const Layer& /*layer*/, const Tensors& outputs) {
           if (wanted_.at(site++)) tapped.insert(tapped.end(), outputs.begin(), outputs.end());
         });
    return tapped;
  }

 private:
  Model model_;
  std::vector<bool> wanted_;
};

}  // namespace

std::vector<CallSite> callSitesOf(const Model& model) {
  Tensors inputs;
  for (const Symbol& input : model.inputs()) inputs.push_back(TensorAccess::abstract(input.type()));
  std::vector<CallSite> sites;
  Evaluation evaluation = Evaluation::ofShapes();
  walk(model, evaluation, inputs, [&](const std::string& path, const Layer& layer, const Tensors& outputs) {
    sites.push_back({{path, layer.name()}, outputs.size()});
  });
  return sites;
}

Model tap(const Model& model, const std::vector<bool>& wanted) {
  Symbols inputs;
  for (const Symbol& input : model.inputs()) {
    const std::string name = input.layer().name();
    inputs.push_back(
        Input(input.shape().slice(1),
              {.batchSize = input.shape()[0], .dtype = input.dtype(), .name = name == model.name() ? "" : name}));
  }
  Model tapped(inputs, Tap(model, wanted).invoke(inputs), {.name = model.name()});
  setCalibration(tapped, calibrationOf(model));
  return tapped;
}

}  // namespace lamina::detail
