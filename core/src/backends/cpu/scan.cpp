// The body has a plan of its own, which runs in this kernel's scratch memory once for each step.
#include "backends/cpu/plan.hpp"
#include "backends/cpu/prefetch.hpp"
#include "core/memory.hpp"
#include "passes/passes.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

class Loop {
 public:
  Loop(const op::Scan& op, const Signature& signature)
      : carries_(op.carries), sequences_(op.sequences), steps_(signature.operands[op.carries].shape[0].value()) {
    // What the body takes from outside is mostly weights. As its own constants, they are packed once.
    Graph body;
    std::size_t operand = 0;
    for (NodeId id = 0; id < op.body->size(); ++id) {
      const Node& node = (*op.body)[id];
      const bool isInput = node.as<op::Input>() != nullptr;
      if (isInput && operand >= carries_ + sequences_ && signature.constants[operand] != nullptr) {
        body.addConstant(*signature.constants[operand]);
      } else {
        body.add(node);
        if (isInput) inputs_.push_back({operand, byteCount(node.type)});
      }
      operand += isInput ? 1 : 0;
    }
    body.setOutputs(op.body->outputs());
    plan_ = std::make_shared<const Plan>(optimize(std::move(body), signature.passes), signature.passes);
    for (const TensorType& type : plan_->outputs().types) outputBytes_.push_back(byteCount(type));
  }

  std::int64_t scratchBytes() const {
    return plan_->arenaBytes() + plan_->operandCount() * std::int64_t{sizeof(void*)};
  }

  void operator()(const Launch& launch) const {
    auto* const arena = static_cast<std::byte*>(launch.scratch);
    auto* const operands = reinterpret_cast<const void**>(arena + plan_->arenaBytes());
    plan_->bind(arena, operands);
    const auto feed = [&](std::size_t input, const std::byte* source) {
      std::copy_n(source, inputs_[input].bytes, arena + plan_->inputs().locations[input].offset);
    };
    for (std::size_t input = carries_ + sequences_; input < inputs_.size(); ++input) {
      feed(input, launch.operand<std::byte>(inputs_[input].operand));
    }
    // Between steps the carries rest in the result, since one of the new ones may be another of the old.
    auto* carry = launch.result<std::byte>();
    for (std::size_t index = 0; index < carries_; ++index) {
      carry = std::copy_n(launch.operand<std::byte>(index), outputBytes_[index], carry);
    }

    for (std::int64_t step = 0; step < steps_; ++step) {
      carry = launch.result<std::byte>();
      for (std::size_t index = 0; index < carries_; carry += outputBytes_[index++]) feed(index, carry);
      for (std::size_t index = carries_; index < carries_ + sequences_; ++index) {
        const std::int64_t bytes = inputs_[index].bytes;
        const std::byte* const slice = launch.operand<std::byte>(index) + step * bytes;
        feed(index, slice);
        // Another core may have written the next slice, and a small step would feel the wait.
        prefetch(slice, bytes, std::min(bytes, mostPrefetchedBytes));
      }
      plan_->run(arena, operands, *launch.pool, step % 2 == 1);
      collect(arena, step, launch.result<std::byte>());
    }
  }

 private:
  static constexpr std::int64_t mostPrefetchedBytes = 4096;

  struct Input {
    std::size_t operand;
    std::int64_t bytes;
  };

  void collect(const std::byte* arena, std::int64_t step, std::byte* result) const {
    for (std::size_t index = 0; index < outputBytes_.size(); ++index) {
      const std::int64_t bytes = outputBytes_[index];
      const bool isCarry = index < carries_;
      std::copy_n(static_cast<const std::byte*>(plan_->outputs().locations[index].address(arena)), bytes,
                  result + (isCarry ? 0 : step * bytes));
      result += isCarry ? bytes : steps_ * bytes;
    }
  }

  std::size_t carries_;
  std::size_t sequences_;
  std::int64_t steps_;
  std::shared_ptr<const Plan> plan_;
  std::vector<Input> inputs_;
  std::vector<std::int64_t> outputBytes_;
};

}  // namespace

Kernel prepare(const op::Scan& op, const Signature& signature) {
  const Loop loop(op, signature);
  return {loop, loop.scratchBytes()};
}

}  // namespace lamina::detail::cpu
