#include <lamina/core/ops.hpp>

#include <lamina/layers/attention.hpp>
#include <lamina/layers/core.hpp>

#include "core/attention.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "layers/decoding.hpp"
#include "layers/evaluation.hpp"
#include "layers/mask_quirks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace lamina::detail {
namespace {

const Tensor& keyOf(const Tensors& inputs) { return inputs.back(); }

void narrow(Mask& visible, const Tensor& also) {
  visible = visible ? ops::logicalAnd(*visible, also) : ops::cast(also, DType::Bool);
}

/// The part of a call's options that is common to all attention.
Attending attendingIn(Context& context, const Layer& layer, float dropout, std::optional<std::int64_t> seed) {
  Attending attending{.visibility = {.isCausal = context.options().useCausalMask}};
  if (context.training() && dropout > 0) {
    attending.dropout = dropout;
    attending.draws = Evaluation::of(context).draws.next(LayerAccess::state(layer), seed);
  }
  return attending;
}

Tensor dropped(const Tensor& shares, const Attending& attending) {
  const float rate = attending.dropout;
  if (rate == 0) return shares;
  return ops::where(ops::greaterEqual(randomUniform(attending.draws, shares.shape()), rate), shares / (1 - rate), 0.0F);
}

/// The masks, together with where the steps are near enough to each other.
Mask visibleIn(const Attending& attending, const Tensor& queries, const Tensor& keys) {
  Mask visible = visiblePairs(attending.visibility, queries, keys);
  for (const Tensor& mask : attending.masks) narrow(visible, mask);
  return visible;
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
    const auto resolved = [&](int axis) { return input.resolveAxis(axis); };
    spansAllAxes = std::ranges::equal(axes, otherAxes(input, {0, -1}), {}, resolved);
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
  bool spansAllAxes;           ///< In their order
};

/// Each is (batch, ..., heads, features).
struct Heads {
  Tensor query;
  Tensor key;
  Tensor value;
};

struct Attended {
  Tensor values;
  Tensor scores{};
};

/// That has one axis of steps. Several can be merged into it, unless something is hidden along them.
bool fitsOneOp(const Heads& heads, const HeadProducts& products, const Attending& attending) {
  const int rank = heads.query.rank();
  if (!products.spansAllAxes || heads.key.rank() != rank || heads.value.rank() != rank) return false;
  if (rank > 4) return attending.masks.empty() && !attending.visibility.isCausal && !attending.visibility.window;
  const auto ranks = attending.masks | std::views::transform(&Tensor::rank);
  // A mask with an axis of heads puts the batch of the others there, as in Keras.
  return std::ranges::all_of(ranks, [](int own) { return own == 2 || own == 3; }) ||
         std::ranges::all_of(ranks, [](int own) { return own == 4; });
}

Tensor attendAsOneOp(const Heads& heads, Attending attending) {
  const auto asSequence = [](const Tensor& x) {
    return ops::reshape(x, Shape{x.shape()[0], x.shape().slice(1, -2).product()} + x.shape().slice(-2));
  };
  for (Tensor& mask : attending.masks) mask = mask.rank() == 3 ? ops::expandDims(mask, 1) : mask;
  const Tensor y = attend(asSequence(heads.query), asSequence(heads.key), asSequence(heads.value), attending);
  return ops::reshape(y, y.shape().slice(0, 1) + heads.query.shape().slice(1, -2) + y.shape().slice(2));
}

Attended attendByProducts(const Heads& heads, const HeadProducts& products, const Attending& attending) {
  const auto forEachHead = [&](const Tensor& shared) {
    return ops::repeat(shared, static_cast<int>((heads.query.shape()[-2] / shared.shape()[-2]).value()), -2);
  };
  const Tensor logits = ops::einsum(products.scoring, {heads.query, forEachHead(heads.key)});
  Mask visible = visibleIn(attending, heads.query, heads.value);
  if (visible && visible->rank() == 2 && (attending.visibility.isCausal || attending.visibility.window)) {
    visible = ops::expandDims(*visible, 0);
  }
  while (visible && visible->rank() < logits.rank()) {
    visible = ops::expandDims(*visible, -2 * static_cast<int>(products.valueAxes.size()) - 1);
  }
  const bool zeroesHidden = attending.visibility.hiding == Visibility::Hiding::ReplaceAndZero;
  const Tensor scores = maskedSoftmax(logits, products.valueAxes, visible, zeroesHidden);
  return {ops::einsum(products.combining, {dropped(scores, attending), forEachHead(heads.value)}), scores};
}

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
  const Tensor& query = inputs[0];
  const Tensor& key = keyOf(inputs);
  Attending attending = attendingIn(context, *this, options_.dropout, options_.seed);
  attending.visibility.hiding = Visibility::Hiding::Lower;
  const Mask& valueMask = context.mask(1);
  const Mask& queryMask = context.mask(0);
  const auto masked = [&](const Tensor& y) {
    return queryMask ? ops::where(ops::expandDims(*queryMask, -1), y, 0) : y;
  };

  const bool isDot = !additive_ && options_.scoreMode == ScoreMode::Dot;
  const bool areSequences = std::ranges::all_of(inputs, [](const Tensor& x) { return x.rank() == 3; });
  if (isDot && areSequences && (!valueMask || valueMask->rank() == 2) && !context.options().returnAttentionScores) {
    const auto asOneHead = [](const Tensor& x) { return ops::expandDims(x, 2); };
    if (valueMask) attending.masks = {ops::expandDims(ops::expandDims(*valueMask, 1), 1)};
    const Tensor scaled = options_.useScale ? query * context.weight("scale") : query;
    return {masked(ops::squeeze(attend(asOneHead(scaled), asOneHead(key), asOneHead(inputs[1]), attending), 2))};
  }

  Tensor scores = scoresOf(query, key, context);
  if (valueMask) attending.masks = {ops::expandDims(*valueMask, -2)};
  if (const Mask visible = visibleIn(attending, ops::moveAxis(scores, -2, 1), ops::moveAxis(scores, -1, 1))) {
    scores = ops::where(*visible, scores, scores + Visibility::hiddenScore);
  }
  const Tensor shares = dropped(ops::softmax(scores), attending);
  return withScores(masked(ops::matmul(shares, inputs[1])), shares, context);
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

Tensors HeadedAttention::forward(const Tensors& inputs, Context& context) const {
  const auto dense = [&](const std::string& role, const Tensor& x) {
    return context.call(context.layer(projectionName(role, keyHeads_.has_value())), x);
  };
  const HeadProducts products(inputs[0].shape(), options_.attentionAxes.values());
  const Heads heads{dense("query", inputs[0]) * (1 / std::sqrt(keyDim_)), dense("key", keyOf(inputs)),
                    dense("value", inputs[1])};

  if (const Decoding* decoding = Evaluation::of(context).decoding;
      decoding != nullptr && context.options().useCausalMask) {
    return {dense("output", decoding->attend(heads.query, heads.key, heads.value))};
  }

  const bool givesScores = context.options().returnAttentionScores;
  const bool isFusedInKeras = options_.dropout == 0 && !givesScores && heads.query.rank() == 4;
  Attending attending = attendingIn(context, *this, options_.dropout, options_.seed);
  attending.visibility.hiding = MaskRules(hasOldMaskRules()).hidingInAttention(isFusedInKeras);
  attending.visibility.window = options_.slidingWindow;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (const Mask& mask = context.mask(input)) attending.masks.push_back(ops::expandDims(*mask, input == 0 ? -1 : -2));
  }
  if (const Mask& given = context.options().attentionMask) attending.masks.push_back(*given);

  const bool isOneOp = !givesScores && fitsOneOp(heads, products, attending);
  auto [attended, scores] =
      isOneOp ? Attended{attendAsOneOp(heads, attending)} : attendByProducts(heads, products, attending);
  if (options_.useGate) attended = attended * ops::sigmoid(dense("gate", inputs[0]));
  return withScores(dense("output", attended), scores, context);
}

}  // namespace lamina::detail
