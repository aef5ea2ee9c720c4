#include "training/step_trace.hpp"

#include <lamina/core/ops.hpp>

#include "core/backpropagation.hpp"
#include "core/outer_products.hpp"
#include "core/sparse_rows.hpp"
#include "layers/penalties.hpp"

#include <unordered_map>
#include <unordered_set>

namespace lamina::detail {
namespace {

/// A trainee's variables during the trace.
class Learner {
 public:
  Learner(const Layer& layer, WeightView& weights) : variables_(variablesOf(layer)), weights_(&weights) {}

  /// Frozen layers keep their weights as constants, which are packed and fused as for inference.
  void feedVariables() {
    for (const HeldVariable& held : variables_) {
      const VariablePtr& variable = held.variable;
      if (!held.trainable && (variable->options().trainable || !held.owner->isTrainable())) continue;
      const Tensor input = weights_->feed(variable);
      if (!held.trainable || variable->type().dtype != DType::Float32) continue;
      learned_.push_back(&held);
      learnedInputs_.push_back(input);
    }
  }

  std::vector<Proposal> propose(const Tensor& loss, const UpdateRule& rule, const Share& share, bool isAlone) {
    std::unordered_set<VariablePtr> own;
    for (const HeldVariable& held : variables_) own.insert(held.variable);
    for (const auto& [variable, value] : weights_->updates()) {
      if (!own.contains(variable)) continue;
      const Tensor agreed = value.dtype() == DType::Float32 ? share.combine(share.ofMean(value)) : value;
      proposalFor(variable).assigned = ops::cast(agreed, variable->type().dtype);
    }
    const Gradients gradients = backpropagate({loss}, {Tensor::full({}, 1)}, learnedInputs_);
    for (std::size_t index = 0; index < learned_.size(); ++index) {
      const std::optional<Tensor>& gradient = gradients[index];
      if (!gradient) continue;  // as in Keras, a weight that the loss does not depend on is left alone
      Proposal& proposal = proposalFor(learned_[index]->variable);
      proposal.path = learned_[index]->path;
      const bool maySkipRows =
          rule.isSparse() && isAlone && !proposal.assigned && !proposal.variable->options().constraint;
      const std::optional<SparseRows> sparse = maySkipRows ? sparseRowsOf(*gradient) : std::nullopt;
      proposal.gradient = sparse ? sparse->rows : share.combine(*gradient);
      if (sparse) proposal.rows = sparse->indices;
      // That of one sample is quicker to multiply out where it is used than to read.
      if (const auto factors = outerProductsOf(*proposal.gradient); factors && factors->inputs.shape()[0] == 1) {
        proposal.gradient = ops::reshape(factors->inputs, {-1, 1});
        proposal.factor = factors->cotangents;
      }
    }
    if (proposals_.empty()) throw ValueError("the loss depends on no trainable weight");

    return std::move(proposals_);
  }

 private:
  Proposal& proposalFor(const VariablePtr& variable) {
    const auto [place, isNew] = places_.try_emplace(variable, proposals_.size());
    if (isNew) proposals_.push_back({variable, variable->name()});
    return proposals_[place->second];
  }

  std::vector<HeldVariable> variables_;
  WeightView* weights_;
  std::vector<const HeldVariable*> learned_;
  Tensors learnedInputs_;
  std::vector<Proposal> proposals_;
  std::unordered_map<VariablePtr, std::size_t> places_;
};

}  // namespace

void Exercise::addPenalties(Evaluation& evaluation) const {
  for (const HeldVariable& held : variablesOf(*trainee.layer)) {
    const Regularizer& regularizer = held.variable->options().regularizer;
    if (!held.trainable || !regularizer) continue;
    evaluation.measures.losses.push_back(
        withContext(quote(held.path), [&] { return penalty(regularizer, evaluation.weights.read(held.variable)); }));
  }
}

StepTrace::StepTrace(const Exercise& exercise, const PlanKey& key, const StateParts& restless) {
  Batch batch;
  for (std::size_t part = 0; part < key.types.size(); ++part) {
    for (const TensorType& type : key.types[part]) partsOf(batch)[part]->push_back(trace.input(type));
  }
  const Share share = key.cluster != nullptr ? Share(*key.cluster, trace.input({})) : Share();
  Learner learner(*exercise.trainee.layer, evaluation.weights);
  if (key.learns) learner.feedVariables();
  evaluation.weights.feedOnDemand(restless);
  evaluation.textLengths.expect(key.textLengths);

  objective = exercise.score(evaluation, batch, key.learns, share);
  for (const Objective::Tally& tally : objective.tallies) outputs.push_back(tally.sums);
  for (const Objective::Check& check : objective.checks) outputs.push_back(check.holds);
  outputs.insert(outputs.end(), objective.results.begin(), objective.results.end());
  if (!key.learns) return;

  const UpdateRule rule(exercise.trainee.compilation->get()->optimizer());
  update.emplace(*key.device, rule, learner.propose(objective.minimised, rule, share, key.cluster == nullptr));
  outputs.push_back(update->traceCheck(trace));
  std::ranges::move(update->handedOver(), std::back_inserter(outputs));
}

}  // namespace lamina::detail
