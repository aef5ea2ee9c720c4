#include "hub/decoder.hpp"

#include <lamina/core/ops.hpp>

#include "core/arithmetic.hpp"
#include "layers/decoding.hpp"
#include "models/hub_origin.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

PlanCache::Plan makeDecodingPlan(const Model& model, const PlanKey& key, const StateParts& restless) {
  const TensorType& type = key.types[0][0];
  Trace trace;
  const Tensor ids = trace.input(type);
  const Tensor positions = trace.input(type);
  Evaluation evaluation = Evaluation::into(trace, true);
  evaluation.weights.feedOnDemand(restless);
  Decoding decoding(evaluation.states, positions, key.decodingCapacity);
  evaluation.decoding = &decoding;

  const Model backbone = backboneOfTask(model).value();
  Tensors inputs;
  for (const std::string& name : backbone.inputNames()) inputs.push_back(name == "token_ids" ? ids : ids * 0 + 1);
  const Tensors features = evaluation.call(backbone, inputs, {}, {}, false).values;
  Tensors scores;
  if (type.shape[1] == 1)
    scores = evaluation.call(model.output().layer(), features, {}, {.reverse = true}, false).values;
  return std::make_shared<const ModelProgram>(*key.device, trace, evaluation, scores, key.rounding,
                                              ModelProgram::StateUpdate::AtOnce);
}

}  // namespace

Decoder::Stage::Stage(Device& device, PlanCache::Plan plan, Queue& queue)
    : plan_(std::move(plan)),
      queue_(&queue),
      weights_(plan_->inputsFor({}, 0, 0)),
      ids_(device, plan_->program().inputTypes()[0]),
      positions_(device, ids_.type()) {
  if (steps() == 1) scores_.emplace(device, plan_->program().outputTypes()[0]);
}

void Decoder::Stage::set(std::int64_t text, std::int64_t step, std::int32_t id, std::int64_t position) {
  static_cast<std::int32_t*>(ids_.elements())[text * steps() + step] = id;
  static_cast<std::int32_t*>(positions_.elements())[text * steps() + step] = static_cast<std::int32_t>(position);
}

void Decoder::Stage::run() {
  ids_.push();
  positions_.push();
  binding_->run(*queue_, nullptr);
  if (scores_) scores_->pull();
}

Decoder::Decoder(const Model& model, std::int64_t texts, std::int64_t length, std::int64_t promptLength,
                 const hub::GenerateOptions& options)
    : device_(&deviceOf(options.device)) {
  constexpr std::int64_t mostAtOnce = 128;
  const Instant instant(statePartsOf(model));
  std::int64_t workspaceBytes = 0;
  stages_.reserve(2);
  // Sizes come in steps, so that few plans are made.
  for (const std::int64_t steps : {std::int64_t{1}, std::min(roundedUp(promptLength, 8), mostAtOnce)}) {
    PlanKey key;
    key.device = device_;
    key.types[0] = {{{texts, steps}, DType::Int32}};
    key.rounding.precision = options.precision;
    key.decodingCapacity = roundedUp(length, 64);
    const auto make = [&](const StateParts& restless) { return makeDecodingPlan(model, key, restless); };
    stages_.push_back(
        {*device_, inferencePlansOf(model).findOrMake(key, make), sharedQueue(*device_, options.threads)});
    workspaceBytes = std::max(workspaceBytes, stages_.back().plan_->program().workspaceBytes());
  }
  workspace_ = allocateOn(*device_, workspaceBytes, "the model's buffers");
  const ModelProgram& first = *scorer().plan_;
  for (const ModelProgram::State& state : first.states())
    caches_.emplace_back(*device_, first.program().inputTypes()[state.input]);
  for (Stage& stage : stages_) bind(stage);
}

void Decoder::bind(Stage& stage) {
  const ModelProgram& plan = *stage.plan_;
  stage.sources_ = {stage.ids_.buffer(), stage.positions_.buffer()};
  stage.sources_.resize(plan.program().inputTypes().size());
  for (const WeightView::Feed& feed : plan.feeds())
    stage.sources_[feed.input] = viewOn(*device_, stage.weights_[feed.input]);
  Buffers targets;
  if (stage.scores_) targets.push_back(stage.scores_->buffer());
  for (std::size_t index = 0; index < caches_.size(); ++index) {
    targets.push_back(stage.sources_[plan.states()[index].input] = caches_[index].buffer());
  }
  stage.binding_ = plan.program().bind(stage.sources_, targets, workspace_);
}

std::span<const float> Decoder::scoresOf(std::int64_t text) {
  Mirror& scores = scorer().scores_.value();
  const std::int64_t count = scores.type().shape.back().value();
  return std::span(static_cast<const float*>(scores.elements()) + text * count, count);
}

}  // namespace lamina::detail
