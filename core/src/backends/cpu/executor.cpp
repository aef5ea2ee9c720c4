#include "backends/cpu/denormals.hpp"
#include "backends/cpu/plan.hpp"
#include "core/memory.hpp"
#include "core/program.hpp"

#include <algorithm>
#include <chrono>

namespace lamina::detail {

Executor::Executor(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)),
      arena_(allocate(plan_->arenaBytes(), "the model's buffers")),
      operands_(plan_->operandCount()) {
  std::fill_n(arena(), plan_->arenaBytes(), std::byte{});
  plan_->bind(arena(), operands_.data());
}

Executor::Executor(const Executor& other) : Executor(other.plan_) {
  std::copy_n(other.arena(), plan_->arenaBytes(), arena());
}

const std::vector<TensorType>& Executor::inputTypes() const { return plan_->inputs().types; }
const std::vector<TensorType>& Executor::outputTypes() const { return plan_->outputs().types; }

void* Executor::input(std::size_t index) { return arena() + plan_->inputs().locations.at(index).offset; }

const void* Executor::output(std::size_t index) const { return plan_->outputs().locations.at(index).address(arena()); }

void Executor::run(ThreadPool& pool, std::vector<StepProfile>* profile) {
  const cpu::FlushedDenormals flushed;
  if (profile == nullptr) return plan_->run(arena(), operands_.data(), pool);
  for (const Plan::Step& step : plan_->steps()) {
    const auto start = std::chrono::steady_clock::now();
    step.run(arena(), operands_.data(), pool);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    profile->push_back({step.origin, step.kernel.name, step.flops, elapsed.count()});
  }
}

}  // namespace lamina::detail
