// The body has a plan of its own, whose launches are repeated for each step. It updates the carries in place, in the
// loop's results.
#include "backends/cuda/plan.hpp"
#include "core/memory.hpp"

namespace lamina::detail::cuda {
namespace {

/// A sequence that the loop reads or makes. The body uses its slices where they lie, if all of them are aligned.
struct Sequence {
  Sequence(const TensorType& type, Step& step) : slice(type), bytes(byteCount(type)) {
    if (bytes % bufferAlignment != 0) staged = step.reserve(bytes);
  }

  std::byte* forBody(const Call& call, std::byte* whole, std::int64_t turn) const {
    return staged ? call.scratch + *staged : whole + turn * bytes;
  }

  TensorType slice;
  std::int64_t bytes;
  std::optional<std::int64_t> staged;
};

class Loop {
 public:
  Loop(const op::Scan& op, const Site& site, Step& step) : turns_(op.steps.value()), isReversed_(op.isReversed) {
    const TensorTypes inputs = op.body->typesOf(op.body->inputs());
    const TensorTypes outputs = op.body->typesOf(op.body->outputs());
    ProgramOptions options{.passes = site.passes};
    for (std::size_t carry = 0; carry < op.carries; ++carry) {
      options.overwrites[carry] = carry;
      carries_.push_back(inputs[carry]);
    }
    plan_ = std::make_shared<const Plan>(site.gpu, *op.body, options);
    workspace_ = step.reserve(plan_->workspaceBytes());
    for (std::size_t index = op.carries; index < op.carries + op.sequences; ++index)
      read_.emplace_back(inputs[index], step);
    for (std::size_t index = op.carries; index < outputs.size(); ++index) made_.emplace_back(outputs[index], step);
    step.ownBytes = plan_->ownBytes();
    step.traits = plan_->traits();
    step.traits.steps = (Dim(step.traits.steps + std::ssize(read_) + std::ssize(made_)) * turns_).value();
  }

  void operator()(const Call& call) const {
    const std::size_t first = carries_.size();
    Addresses addresses{call.operands, call.results, call.scratch + workspace_, call.fault};
    for (std::size_t carry = 0; carry < first; ++carry) {
      call.copy(carries_[carry], call.operands[carry], call.results[carry]);
      addresses.inputs[carry] = call.results[carry];
    }
    for (std::int64_t count = 0; count < turns_; ++count) {
      const std::int64_t turn = isReversed_ ? turns_ - 1 - count : count;
      for (std::size_t at = first; const Sequence& sequence : read_) {
        addresses.inputs[at] = sequence.forBody(call, call.operands[at], turn);
        call.copy(sequence.slice, call.operands[at] + turn * sequence.bytes, addresses.inputs[at]);
        ++at;
      }
      for (std::size_t at = first; const Sequence& sequence : made_) {
        addresses.outputs[at] = sequence.forBody(call, call.results[at], turn);
        ++at;
      }
      plan_->enqueue(*call.stream, addresses);
      for (std::size_t at = first; const Sequence& sequence : made_) {
        call.copy(sequence.slice, addresses.outputs[at], call.results[at] + turn * sequence.bytes);
        ++at;
      }
    }
  }

 private:
  std::int64_t turns_;
  bool isReversed_;
  std::shared_ptr<const Plan> plan_;
  std::int64_t workspace_ = 0;
  TensorTypes carries_;
  std::vector<Sequence> read_;
  std::vector<Sequence> made_;
};

}  // namespace

Step prepare(const op::Scan& op, const Site& site) {
  Step step;
  Loop loop(op, site, step);
  step.enqueue = std::move(loop);
  return step;
}

}  // namespace lamina::detail::cuda
