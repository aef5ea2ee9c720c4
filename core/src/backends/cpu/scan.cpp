// The body has a plan of its own, which runs in this kernel's scratch memory once for each step. It reads and writes
// the slices where they lie, and updates the carries in place, in the loop's results.
#include "backends/cpu/plan.hpp"
#include "backends/cpu/prefetch.hpp"
#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

class Loop {
 public:
  Loop(const op::Scan& op, const Signature& signature)
      : carries_(op.carries), sequences_(op.sequences), steps_(op.steps.value()), isReversed_(op.isReversed) {
    // What the body takes from outside is mostly weights. As its own constants, they are packed once.
    Graph body;
    std::size_t operand = 0;
    for (NodeId id = 0; id < op.body->size(); ++id) {
      const Node& node = (*op.body)[id];
      const bool isInput = node.as<op::Input>() != nullptr;
      if (isInput && operand >= carries_ + sequences_ && signature.constants[operand] != nullptr) {
        body.addConstant(*signature.constants[operand]);
        constants_.push_back(static_cast<int>(operand));
      } else {
        body.add(node);
        if (isInput) inputs_.push_back({operand, byteCount(node.type)});
      }
      operand += isInput ? 1 : 0;
    }
    body.setOutputs(op.body->outputs());
    for (const TensorType& type : body.typesOf(body.outputs())) outputBytes_.push_back(byteCount(type));

    ProgramOptions options{.passes = signature.passes};
    for (std::size_t carry = 0; carry < carries_; ++carry) options.overwrites[carry] = carry;
    plan_ = std::make_shared<const Plan>(std::move(body), options);
  }

  std::int64_t scratchBytes() const {
    return plan_->workspaceBytes() + static_cast<std::int64_t>(plan_->tableSize() * sizeof(void*));
  }
  const std::vector<int>& constants() const { return constants_; }

  void operator()(const Launch& launch) const {
    auto* const table = reinterpret_cast<void**>(static_cast<std::byte*>(launch.scratch) + plan_->workspaceBytes());
    plan_->bindWorkspace(table, launch.scratch);
    for (std::size_t carry = 0; carry < carries_; ++carry) {
      auto* const home = launch.result<std::byte>(carry);
      std::copy_n(launch.operand<std::byte>(carry), outputBytes_[carry], home);
      plan_->bindInput(table, carry, home);
      plan_->bindOutput(table, carry, home);
    }
    for (std::size_t input = carries_ + sequences_; input < inputs_.size(); ++input) {
      plan_->bindInput(table, input, launch.operands[inputs_[input].operand]);
    }

    for (std::int64_t turn = 0; turn < steps_; ++turn) {
      const std::int64_t step = isReversed_ ? steps_ - 1 - turn : turn;
      for (std::size_t input = carries_; input < carries_ + sequences_; ++input) {
        const std::int64_t bytes = inputs_[input].bytes;
        const std::byte* const slice = launch.operand<std::byte>(input) + step * bytes;
        plan_->bindInput(table, input, slice);
        // Another core may have written the next slice, and a small step would feel the wait.
        prefetch(slice, isReversed_ ? -bytes : bytes, std::min(bytes, mostPrefetchedBytes));
      }
      for (std::size_t item = carries_; item < outputBytes_.size(); ++item) {
        plan_->bindOutput(table, item, launch.result<std::byte>(item) + step * outputBytes_[item]);
      }
      plan_->run(table, *launch.pool, turn % 2 == 1);
    }
  }

 private:
  static constexpr std::int64_t mostPrefetchedBytes = 4096;

  struct Input {
    std::size_t operand;
    std::int64_t bytes;
  };

  std::size_t carries_;
  std::size_t sequences_;
  std::int64_t steps_;
  bool isReversed_;
  std::shared_ptr<const Plan> plan_;
  std::vector<Input> inputs_;
  std::vector<int> constants_;
  std::vector<std::int64_t> outputBytes_;
};

}  // namespace

Kernel prepare(const op::Scan& op, const Signature& signature) {
  const Loop loop(op, signature);
  return {loop, loop.scratchBytes(), loop.constants()};
}

}  // namespace lamina::detail::cpu
