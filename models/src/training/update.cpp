#include "training/update.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/sparse_rows.hpp"
#include "layers/penalties.hpp"

#include <numeric>

namespace lamina::detail {
namespace {

template <class Proposals, class Visit>
void forEachTensorIn(Proposals& proposals, const Visit& visit) {
  for (auto& proposal : proposals) {
    for (auto* tensor : {&proposal.assigned, &proposal.gradient, &proposal.rows}) {
      if (*tensor) visit(**tensor);
    }
  }
}

/// Zero, unless an element of one of these tensors of one shape is not finite.
Tensor zeroIfFinite(const Tensors& tensors) {
  const Tensor sum = std::accumulate(tensors.begin() + 1, tensors.end(), tensors[0],
                                     [](const Tensor& left, const Tensor& right) { return left + right; });
  return ops::sum(sum * 0.0F);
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
  Tensors outputs;
  ProgramOptions options;
  advance(trace, received, old, [&](std::size_t group, const Tensors& values) {
    const std::optional<Tensor> rows = group < received.size() ? received[group].rows : std::nullopt;
    for (std::size_t index = 0; index < values.size(); ++index) {
      options.overwrites.emplace(outputs.size(), firstReplaced + outputs.size());
      outputs.push_back(rows ? withRows(old[group][index], {*rows, values[index]}) : values[index]);
    }
  });
  program_ = compile(device, trace, outputs, options);
}

Update::Groups Update::addInputs(Trace& trace) const {
  Groups groups;
  const auto addState = [&](const Variable* variable) {
    for (const TensorType& type : rule_.stateTypes(variable)) groups.back().push_back(trace.input(type));
  };
  for (const Proposal& proposal : proposals_) {
    groups.push_back({trace.input(proposal.variable->type())});
    if (proposal.gradient) addState(proposal.variable.get());
  }
  groups.emplace_back();
  addState(nullptr);
  return groups;
}

void Update::advance(Trace& trace, const std::vector<Proposal>& proposals, const Groups& groups,
                     const std::function<void(std::size_t, const Tensors&)>& use) const {
  UpdateClock clock{trace.input({}), trace.input({}), groups.back()};
  rule_.tick(clock);
  for (std::size_t index = 0; index < proposals.size(); ++index) {
    const Proposal& proposal = proposals[index];
    Tensors values = groups[index];
    if (proposal.assigned) values[0] = *proposal.assigned;
    for (Tensor& tensor : values) tensor = proposal.rows ? ops::take(tensor, *proposal.rows) : tensor;
    if (proposal.gradient) {
      WeightUpdate update{values[0], *proposal.gradient, {values.begin() + 1, values.end()}};
      rule_.apply(update, clock);
      if (const Constraint& constraint = proposal.variable->options().constraint) {
        update.weight = withContext(quote(proposal.path), [&] { return constrain(constraint, update.weight); });
      }
      values = std::move(update.slots);
      values.insert(values.begin(), update.weight);
    }
    use(index, values);
  }
  use(proposals.size(), clock.shared);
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
  Operands operands{
      {},
      {Tensor::full({}, static_cast<float>(learningRate)), Tensor::full({}, static_cast<float>(state.iterations + 1))}};
  const auto add = [&](Tensors& tensors) {
    for (Tensor& tensor : tensors) operands.replaced.push_back(&tensor);
  };
  for (const Proposal& proposal : proposals_) {
    operands.replaced.push_back(&proposal.variable->assign(proposal.variable->value(), change));
    if (proposal.gradient) add(rule_.slotsOf(proposal.variable, state));
  }
  add(rule_.sharedOf(state));
  return operands;
}

void Update::run(const Operands& operands, Buffers handedOver, const Buffer& workspace, Queue& queue) const {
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
  program_->bind(inputs, outputs, workspace)->run(queue, nullptr);
  for (std::size_t index = 0; index < results.size(); ++index) *operands.replaced[index] = std::move(results[index]);
}

}  // namespace lamina::detail
