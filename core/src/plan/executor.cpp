#include "core/memory.hpp"
#include "core/program.hpp"
#include "core/tensor_access.hpp"
#include "plan/plan.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

const void* addressOf(const Plan::Location& location, const std::byte* arena) {
  return location.constant ? TensorAccess::data(*location.constant) : arena + location.offset;
}

}  // namespace

Executor::Executor(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)), arena_(allocate(plan_->arenaBytes(), "the model's buffers")) {
  std::fill_n(arena(), plan_->arenaBytes(), std::byte{});
  for (const Plan::Step& step : plan_->steps()) {
    for (const Plan::Location& operand : step.operands) operands_.push_back(addressOf(operand, arena()));
  }
}

Executor::Executor(const Executor& other) : Executor(other.plan_) {
  std::copy_n(other.arena(), plan_->arenaBytes(), arena());
}

const std::vector<TensorType>& Executor::inputTypes() const { return plan_->inputs().types; }
const std::vector<TensorType>& Executor::outputTypes() const { return plan_->outputs().types; }

void* Executor::input(std::size_t index) { return arena() + plan_->inputs().locations.at(index).offset; }

const void* Executor::output(std::size_t index) const {
  return addressOf(plan_->outputs().locations.at(index), arena());
}

void Executor::run(ThreadPool& pool) {
  const void* const* operands = operands_.data();
  for (const Plan::Step& step : plan_->steps()) {
    step.kernel.run({operands, arena() + step.resultOffset, arena() + step.scratchOffset, &pool});
    operands += step.operands.size();
  }
}

}  // namespace lamina::detail
