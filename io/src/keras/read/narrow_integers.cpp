#include "keras/read/narrow_integers.hpp"

#include "layers/registry.hpp"
#include "layers/state.hpp"
#include "layers/tensor_config.hpp"

#include <lamina/layers/reshaping.hpp>

namespace lamina::detail {
namespace {

/// The dtype of the input or the cast that the integers come from.
std::string savedDTypeOf(Symbol x) {
  while (true) {
    const Call& call = LayerAccess::call(x);
    const std::string& own = LayerAccess::state(*call.layer).common.dtype;
    if (call.layer->className() == "Cast") return call.layer->config().get<std::string>("dtype", "");
    if (call.inputs.empty() || call.inputs[0].dtype() != x.dtype()) return own;
    x = Symbol(call.inputs[0]);
  }
}

}  // namespace

LayerPtr fittedToIntegers(const Layer& layer, const Symbol& input) {
  const bool mayRound = input.dtype() != DType::Float32 && dynamic_cast<const UpSampling*>(&layer) != nullptr;
  if (!mayRound || layer.config().contains("integers")) return layer.share();
  const bool overshoots = layer.config().get<std::string>("interpolation", "nearest") != "nearest" &&
                          layer.config().at("interpolation") != "bilinear";
  const std::string dtype = overshoots ? savedDTypeOf(input) : "";
  return rangeOfNarrowType(dtype) ? withOptions(layer, {{"integers", dtype}}) : layer.share();
}

}  // namespace lamina::detail
