#include <lamina/core/ops.hpp>

#include <lamina/layers/attention.hpp>
#include <lamina/layers/core.hpp>
#include <lamina/layers/regularization.hpp>

#include "core/tensor_access.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "layers/evaluation.hpp"

#include <cmath>
#include <numeric>

namespace lamina::detail {
namespace {

const Tensor& keyOf(const Tensors& inputs) { return inputs.back(); }

/// (queries, values): how many steps each query is after each value.
Tensor distances(Dim queries, Dim values, Context& context) {
  if (!Evaluation::of(context).computesValues()) return TensorAccess::abstract({{queries, values}, DType::Int32});
  return ops::expandDims(ops::arange(queries), -1) - ops::arange(values);
}

void narrow(Mask& visible, const Tensor& also) {
  visible = visible ? ops::logicalAnd(*visible, also) : ops::cast(also, DType::Bool);
}

Tensor dropped(const Tensor& weights, float rate, std::optional<std::int64_t> seed, Context& context) {
  return context.training() && rate > 0 ? context.call(Dropout(rate, {.seed = seed, .name = "dropout"}), weights)
                                        : weights;
}

Tensors withScores(const Tensor& output, const Tensor& scores, Context& context) {
  return context.options().returnAttentionScores ? Tensors{output, scores} : Tensors{output};
}

/// Keras' two classes name their attributes differently, and its files go by those.
std::string projectionName(const std::string& role, bool isGrouped) {
  return (isGrouped || role == "gate" ? "_" : "") + role + "_dense";
}

/// The subscripts of the two products, for heads of shape (batch, ..., heads, features).
struct HeadProducts {
  HeadProducts(const Shape& input, std::vector<int> axes) {
    checkMinimumRank(input, 3);
    if (axes.empty()) axes = otherAxes(input, {0, -1});
    const std::string query = std::string("abcdefgh").substr(0, input.rank() - 1) + "yz";
    std::string key = query;
    std::string scores;
    for (const int axis : otherAxes(input.slice(0, -1) + Shape{1}, axes)) scores += query[axis];
    for (const int axis : axes) {
      if (input.resolveAxis(axis) == 0 || input.resolveAxis(axis) == input.rank() - 1) {
        fail<ShapeError>("it cannot attend over axis {} of {}", axis, input);
      }
      scores += query[input.resolveAxis(axis)];
    }
    for (const int axis : axes) {
      scores += key[input.resolveAxis(axis)] = static_cast<char>('A' + input.resolveAxis(axis));
    }
    scoring = fmt::format("{},{}->{}", query, key, scores);
    combining = fmt::format("{},{}->{}", scores, key, query);
    valueAxes.resize(axes.size());
    std::iota(valueAxes.begin(), valueAxes.end(), -static_cast<int>(axes.size()));
  }

  std::string scoring;
  std::string combining;
  std::vector<int> valueAxes;  ///< Of the scores
};

}  // namespace

void AttentionLayer::checkInputs(const Shapes& inputs) const {
  if (inputs.size() < 2 || inputs.size() > 3) {
    fail<ShapeError>("expected a query, a value and perhaps a key, but got {}", countOf(inputs.size(), "input"));
  }
  checkMinimumRank(inputs[0], 2);
  if (!inputs[1].slice(1, -1).isCompatibleWith(inputs.back().slice(1, -1))) {
    fail<ShapeError>("the value {} and the key {} may differ only on their last axes", inputs[1], inputs.back());
  }
}

void SingleHeadAttention::describe(Fields& fields) {
  fields("use_scale", options_.useScale);
  if (!additive_) fields.choice("score_mode", options_.scoreMode, {"dot", "concat"});
  fields("dropout", options_.dropout);
  fields("seed", options_.seed);
}

void SingleHeadAttention::build(const Shapes& inputs, Builder& builder) const {
  checkFraction(options_.dropout, "dropout");
  if (options_.useScale && additive_) builder.addWeight("scale", {inputs[0].back()});
  if (options_.useScale && !additive_) builder.addWeight("scale", {}, {.initializer = "ones"});
  if (options_.scoreMode == ScoreMode::Concat) builder.addWeight("concat_score_weight", {}, {.initializer = "ones"});
}

Tensor SingleHeadAttention::scoresOf(const Tensor& query, const Tensor& key, Context& context) const {
  const auto scaled = [&](const Tensor& x) { return options_.useScale ? x * context.weight("scale") : x; };
  if (!additive_ && options_.scoreMode == ScoreMode::Dot) return scaled(ops::matmul(query, ops::moveAxis(key, -1, -2)));
  const Tensor pairs = ops::expandDims(query, -2) + ops::expandDims(key, -3);
  if (additive_) return ops::sum(scaled(ops::tanh(pairs)), {-1});
  return ops::sum(ops::tanh(scaled(pairs)), {-1}) * context.weight("concat_score_weight");
}

Tensors SingleHeadAttention::forward(const Tensors& inputs, Context& context) const {
  if (context.options().attentionMask) throw ValueError("it takes no attentionMask");
  Tensor scores = scoresOf(inputs[0], keyOf(inputs), context);
  Mask visible;
  if (const Mask& values = context.mask(1)) narrow(visible, ops::expandDims(*values, -2));
  if (context.options().useCausalMask) {
    narrow(visible, ops::greaterEqual(distances(scores.shape()[-2], scores.shape()[-1], context), 0));
  }
  if (visible) scores = ops::where(*visible, scores, scores - 1e9F);
  const Tensor weights = dropped(ops::softmax(scores), options_.dropout, options_.seed, context);
  const Tensor output = ops::matmul(weights, inputs[1]);
  const Mask& queries = context.mask(0);
  return withScores(queries ? ops::where(ops::expandDims(*queries, -1), output, 0) : output, weights, context);
}

HeadedAttention::HeadedAttention(int heads, std::optional<int> keyHeads, int keyDim,
                                 const MultiHeadAttentionOptions& options)
    : AttentionLayer(options.name, options.trainable),
      heads_(heads),
      keyHeads_(keyHeads),
      keyDim_(keyDim),
      options_(options) {
  validate();
}

void HeadedAttention::describe(Fields& fields) {
  fields.required(keyHeads_ ? "num_query_heads" : "num_heads", heads_);
  fields.required(keyHeads_ ? "head_dim" : "key_dim", keyDim_);
  if (keyHeads_) {
    fields.required("num_key_value_heads", *keyHeads_);
  } else {
    fields("value_dim", options_.valueDim);
    fields("output_shape", options_.outputShape);
    fields("attention_axes", options_.attentionAxes);
  }
  fields("dropout", options_.dropout);
  fields("use_bias", options_.useBias);
  fields.extension("use_gate", options_.useGate, false);
  fields.extension("sliding_window", options_.slidingWindow, {});
  fields.weight("kernel", options_.kernelInitializer, options_.kernelRegularizer, options_.kernelConstraint);
  fields.weight("bias", options_.biasInitializer, options_.biasRegularizer, options_.biasConstraint);
  fields("activity_regularizer", options_.activityRegularizer);
  fields("seed", options_.seed);
  validate();
}

void HeadedAttention::validate() const {
  checkPositive(keyDim_, "the size of a head");
  checkPositive(options_.valueDim.value_or(1), "value_dim");
  if (checkPositive(heads_, "the number of heads") % checkPositive(keyHeads_.value_or(1), "num_key_value_heads") != 0) {
    throw ValueError("num_query_heads must be a multiple of num_key_value_heads");
  }
  checkFraction(options_.dropout, "dropout");
}

void HeadedAttention::build(const Shapes& inputs, Builder& builder) const {
  const auto add = [&](const std::string& role, const std::string& name, const std::string& equation,
                       const Shape& output) {
    EinsumDenseOptions dense{.kernelInitializer = options_.kernelInitializer,
                             .biasInitializer = options_.biasInitializer,
                             .kernelRegularizer = options_.kernelRegularizer,
                             .biasRegularizer = options_.biasRegularizer,
                             .kernelConstraint = options_.kernelConstraint,
                             .biasConstraint = options_.biasConstraint,
                             .activityRegularizer = options_.activityRegularizer,
                             .name = name};
    if (options_.useBias) dense.biasAxes = equation.substr(equation.rfind('.') + 1);
    builder.addLayer(projectionName(role, keyHeads_.has_value()), EinsumDense(equation, output, dense));
  };
  const int valueDim = options_.valueDim.value_or(keyDim_);
  const std::string toHeads = "...x,xyz->...yz";
  add("query", "query", toHeads, {heads_, keyDim_});
  add("key", "key", toHeads, {keyHeads_.value_or(heads_), keyDim_});
  if (options_.useGate) add("gate", "gate", toHeads, {heads_, valueDim});
  add("value", "value", toHeads, {keyHeads_.value_or(heads_), valueDim});

  Shape output = options_.outputShape.empty() ? Shape{inputs[0].back()} : Shape{};
  for (const int size : options_.outputShape.values()) output.append(size);
  add("output", "attention_output", fmt::format("...yz,yz{0}->...{0}", std::string_view("abcdefgh", output.rank())),
      output);
}

Mask HeadedAttention::visibility(const Tensors& inputs, Context& context) const {
  Mask visible;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (const Mask& mask = context.mask(input)) narrow(visible, ops::expandDims(*mask, input == 0 ? -1 : -2));
  }
  const auto apart = [&] { return ops::expandDims(distances(inputs[0].shape()[1], inputs[1].shape()[1], context), 0); };
  if (context.options().useCausalMask) narrow(visible, ops::greaterEqual(apart(), 0));
  if (options_.slidingWindow) narrow(visible, ops::less(ops::abs(apart()), *options_.slidingWindow));
  if (const Mask& given = context.options().attentionMask) narrow(visible, *given);
  return visible;
}

Tensors HeadedAttention::forward(const Tensors& inputs, Context& context) const {
  const auto dense = [&](const std::string& role, const Tensor& x) {
    return context.call(context.layer(projectionName(role, keyHeads_.has_value())), x);
  };
  const auto forEachHead = [this](const Tensor& shared) {
    return ops::repeat(shared, heads_ / keyHeads_.value_or(heads_), -2);
  };
  const HeadProducts products(inputs[0].shape(), options_.attentionAxes.values());
  const Tensor query = dense("query", inputs[0]) * (1 / std::sqrt(keyDim_));
  const Tensor logits = ops::einsum(products.scoring, {query, forEachHead(dense("key", keyOf(inputs)))});

  Mask visible = visibility(inputs, context);
  while (visible && visible->rank() < logits.rank()) {
    visible = ops::expandDims(*visible, -2 * static_cast<int>(products.valueAxes.size()) - 1);
  }
  // A query that sees nothing gets zeros from Keras 3's Softmax, but equal shares from its fused kernel.
  const bool fusedInKeras = options_.dropout == 0 && !context.options().returnAttentionScores && query.rank() == 4;
  const Tensor scores = maskedSoftmax(logits, products.valueAxes, visible, !fusedInKeras && !hasOldMaskRules());

  Tensor heads = ops::einsum(products.combining, {dropped(scores, options_.dropout, options_.seed, context),
                                                  forEachHead(dense("value", inputs[1]))});
  if (options_.useGate) heads = heads * ops::sigmoid(dense("gate", inputs[0]));
  return withScores(dense("output", heads), scores, context);
}

}  // namespace lamina::detail
