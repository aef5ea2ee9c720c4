#include "layers/common_options.hpp"

#include "engine/checks.hpp"
#include "layers/state.hpp"

#include <lamina/core/ops.hpp>
#include <lamina/layers/built_in.hpp>

namespace lamina {

using namespace detail;

namespace {

/// Empty for a class without LoRA.
std::string adaptedWeightOf(const Layer& layer) {
  if (dynamic_cast<const BuiltInLayer*>(&layer) == nullptr) return "";
  const std::string kind = layer.className();
  if (kind == "Embedding" || kind == "ReversibleEmbedding") return "embeddings";
  const bool hasKernel =
      kind == "Dense" || kind == "EinsumDense" || kind == "Conv1D" || kind == "Conv2D" || kind == "Conv3D";
  return hasKernel ? "kernel" : "";
}

}  // namespace

Tensor Lora::merge(const Tensor& frozen, const Tensor& left, const Tensor& right) const {
  return frozen + ops::matmul(left, right) * (options.alpha.value_or(rank) / rank);
}

Tensor detail::savedValueOf(const Layer& owner, const VariablePtr& variable) {
  const std::optional<Lora>& lora = LayerAccess::state(owner).common.lora;
  if (lora && variable == lora->base) return lora->merge(variable->value(), lora->a->value(), lora->b->value());
  return lora && variable == lora->b ? Tensor::zeros(variable->type().shape) : variable->value();
}

void detail::declareLora(const Layer& layer) {
  LayerState& state = LayerAccess::state(layer);
  if (!state.common.lora) return;
  Lora& lora = *state.common.lora;
  const std::string name = adaptedWeightOf(layer);
  lora.base = *std::ranges::find(state.variables, name, &Variable::name);
  const Shape& shape = lora.base->type().shape;
  const auto factor = [&](const char* suffix, const Shape& sizes, const Initializer& initializer) {
    const WeightOptions options{.initializer = initializer, .regularizer = lora.base->options().regularizer};
    return std::make_shared<Variable>("lora_" + name + suffix, sizes, options);
  };
  lora.a = factor("_a", shape.with(-1, lora.rank), lora.options.aInitializer);
  lora.b = factor("_b", {lora.rank, shape.back()}, lora.options.bInitializer);
  state.variables.insert(state.variables.end(), {lora.a, lora.b});
}

// NOLINTBEGIN(readability-make-member-function-const): they change the layer, though not this handle

void Layer::enableLora(int rank, const LoraOptions& options) {
  const std::string weight = adaptedWeightOf(*this);
  withContext([&] { return label(*this); },
              [&] {
                if (weight.empty())
                  throw ValueError("only Dense, EinsumDense, Embedding and the ordinary convolutions have LoRA");
                checkPositive(rank, "lora_rank");
                const Config own = config();
                if (!own.at(weight + "_constraint").isNull())
                  fail<ValueError>("LoRA cannot keep the constraint on its {}", weight);
                if (own.contains("quantization")) throw ValueError("lamina has no LoRA for a quantized layer");
              });
  LayerState& own = checkedState();
  const std::scoped_lock lock(own.mutex);
  if (const std::optional<Lora>& old = own.common.lora; old && own.built) {
    old->base->assign(savedValueOf(*this, old->base));
    std::erase_if(own.variables, [&](const VariablePtr& variable) { return old->isFactor(variable); });
  }
  own.common.lora = Lora{rank, options};
  if (!own.built) return;
  declareLora(*this);
  ++own.loraEdition;
}

void Layer::setActivityRegularizer(const Regularizer& regularizer) {
  checkedState().common.activityRegularizer = regularizer;
}

// NOLINTEND(readability-make-member-function-const)

void detail::readCommonOptions(const Config& config, Layer& layer) {
  const auto regularizer = config.get<Config>("activity_regularizer", {});
  if (!regularizer.empty() && !layer.config().contains("activity_regularizer")) {
    layer.setActivityRegularizer({regularizer.get<std::string>("class_name"), regularizer.get<Config>("config", {})});
  }
  LayerAccess::state(layer).common.dtype = config.get<std::string>("dtype", "");
  if (!adaptedWeightOf(layer).empty() && config.get("lora_rank", 0) != 0) {
    layer.enableLora(config.get<int>("lora_rank"), {.alpha = config.get<std::optional<double>>("lora_alpha", {})});
  }
}

void detail::writeCommonOptions(const Layer& layer, Config& config) {
  const auto& [regularizer, dtype, lora] = LayerAccess::state(layer).common;
  if (regularizer && !regularizer.function()) {
    config.set("activity_regularizer",
               Config{{"class_name", regularizer.className()}, {"config", regularizer.config()}});
  }
  if (!dtype.empty()) config.set("dtype", dtype);
  if (!lora) return;
  config.set("lora_rank", lora->rank);
  config.set("lora_alpha", lora->options.alpha.value_or(lora->rank));
}

}  // namespace lamina
