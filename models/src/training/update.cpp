#include "training/update.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/sparse_rows.hpp"
#include "layers/penalties.hpp"

namespace lamina::detail {
namespace {

template <class Proposals, class Visit>
void forEachTensorIn(Proposals& proposals, const Visit& visit) {
  for (auto& proposal : proposals) {
    for (auto* tensor : {&proposal.assigned, &proposal.gradient, &proposal.rows, &proposal.factor}) {
      if (*tensor) visit(**tensor);
    }
  }
}

/// Zero, unless an element of a weight or one of its slots is not finite.
Tensor zeroIfFinite(const Tensors& group) {
  Tensor alike = group[0];
  Tensor others = Tensor::zeros({});
  for (const Tensor& slot : std::span(group).subspan(1)) {
    if (slot.type() == alike.type()) {
      alike = alike + slot;
    } else {
      others = others + ops::sum(slot * 0.0F);
    }
  }
  return others + ops::sum(alike * 0.0F);
}

}  // namespace

Update::Update(Device& device, UpdateRule rule, std::vector<Proposal> proposals)
    : device_(&device), rule_(std::move(rule)), proposals_(std::move(proposals)) {
  for (const Proposal& proposal : proposals_) parts_.insert(proposal.variable->part());

  Trace trace;
  std::vector<Proposal> received = proposals_;
  forEachTensorIn(received, [&](Tensor& tensor) { tensor = trace.input(tensor.type()); });
  const std::size_t firstReplaced = trace.inputCount();
  const Groups old = addInputs(trace);
  Groups advanced(old.size());
  advance(trace, received, old, [&](std::size_t group, const Tensors& values) {
    const std::optional<Tensor> rows = group < received.size() ? received[group].rows : std::nullopt;
    for (std::size_t index = 0; index < values.size(); ++index) {
      advanced[group].push_back(rows ? withRows(old[group][index], {*rows, values[index]}) : values[index]);
    }
  });
  Tensors outputs;
  for (const Tensors& group : advanced) outputs.insert(outputs.end(), group.begin(), group.end());
  ProgramOptions options;
  for (std::size_t output = 0; output < outputs.size(); ++output) options.overwrites[output] = firstReplaced + output;
  program_ = compile(device, trace, outputs, options);
}

Update::Groups Update::addInputs(Trace& trace) const {
  Groups groups;
  for (const Proposal& proposal : proposals_) {
    groups.push_back({trace.input(proposal.variable->type())});
    if (!proposal.gradient) continue;
    for (const std::vector<OptimizerSlot>& slots : rule_.slotGroupsOf(*proposal.variable, proposal.path)) {
      for (const OptimizerSlot& slot : slots) groups.back().push_back(trace.input(slot.type));
    }
  }
  groups.emplace_back();
  for (const Tensor& shared : rule_.initialShared()) groups.back().push_back(trace.input(shared.type()));
  return groups;
}

void Update::advance(Trace& trace, const std::vector<Proposal>& proposals, const Groups& groups,
                     const std::function<void(std::size_t, const Tensors&)>& use) const {
  Tensors clock;
  for (const Tensor& scalar : rule_.clockAfter(0, 0)) clock.push_back(trace.input(scalar.type()));
  std::vector<WeightUpdate> updates;
  std::vector<std::size_t> owners;
  for (std::size_t index = 0; index < proposals.size(); ++index) {
    const Proposal& proposal = proposals[index];
    Tensors values = groups[index];
    if (proposal.assigned) values[0] = *proposal.assigned;
    for (Tensor& tensor : values) tensor = proposal.rows ? ops::take(tensor, *proposal.rows) : tensor;
    if (!proposal.gradient) {
      use(index, values);
      continue;
    }
    updates.push_back({values[0],
                       proposal.factor ? *proposal.gradient * *proposal.factor : *proposal.gradient,
                       {values.begin() + 1, values.end()},
                       proposal.path});
    owners.push_back(index);
  }
  Tensors shared = groups.back();
  rule_.apply(updates, clock, shared, [&](std::size_t index) {
    const WeightUpdate& update = updates[index];
    Tensors values{update.weight};
    if (const Constraint& constraint = proposals[owners[index]].variable->options().constraint) {
      values[0] = withContext(quote(update.path), [&] { return constrain(constraint, update.weight); });
    }
    values.insert(values.end(), update.slots.begin(), update.slots.end());
    use(owners[index], values);
  });
  use(proposals.size(), shared);
}

Tensors Update::handedOver() const {
  Tensors tensors;
  forEachTensorIn(proposals_, [&](const Tensor& tensor) { tensors.push_back(tensor); });
  return tensors;
}

Tensor Update::traceCheck(Trace& trace) const {
  Tensor check = Tensor::zeros({});
  advance(trace, proposals_, addInputs(trace), [&](std::size_t /*group*/, const Tensors& values) {
    if (!values.empty() && values[0].dtype() == DType::Float32) check = check + zeroIfFinite(values);
  });
  return check;
}

Update::Operands Update::operandsIn(Change& change, OptimizerState& state, double learningRate) const {
  Operands operands{{}, rule_.clockAfter(state.iterations, learningRate)};
  const auto add = [&](Tensors& tensors) {
    for (Tensor& tensor : tensors) operands.replaced.push_back(&tensor);
  };
  for (const Proposal& proposal : proposals_) {
    operands.replaced.push_back(&proposal.variable->assign(proposal.variable->value(), change));
    if (proposal.gradient) add(rule_.slotsOf(proposal.variable, proposal.path, state));
  }
  add(rule_.sharedOf(state));
  return operands;
}

void Update::run(const Operands& operands, Buffers handedOver, const Buffer& workspace, Queue& queue,
                 std::vector<StepProfile>* profile) const {
  Buffers inputs = std::move(handedOver);
  Buffers outputs;
  Tensors results;
  for (const Tensor* old : operands.replaced) {
    const std::optional<Buffer> own = reclaim(*device_, *old);
    inputs.push_back(own ? *own : viewOn(*device_, *old));
    outputs.push_back(own ? *own : allocateOn(*device_, byteCount(old->type()), "a weight"));
    results.push_back(tensorIn(*device_, outputs.back(), old->type()));
  }
  for (const Tensor& tensor : operands.clock) inputs.push_back(viewOn(*device_, tensor));
  program_->bind(inputs, outputs, workspace)->run(queue, profile);
  for (std::size_t index = 0; index < results.size(); ++index) *operands.replaced[index] = std::move(results[index]);
}

}  // namespace lamina::detail
