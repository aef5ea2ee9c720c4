#include "layers/step_budget.hpp"

#include <lamina/core/settings.hpp>

#include "core/fail.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

constexpr std::int64_t mostRepeatedSteps = 200'000;
constexpr std::int64_t bytesPerStep = 1024;  // for the nodes that it adds to a graph

struct Account {
  int budgets = 0;
  std::int64_t steps = 0;
};

Account& accountOfThread() {
  thread_local Account account;
  return account;
}

}  // namespace

StepBudget::StepBudget() { ++accountOfThread().budgets; }

StepBudget::~StepBudget() {
  if (--accountOfThread().budgets == 0) accountOfThread().steps = 0;
}

void StepBudget::spend(std::int64_t steps) {
  Account& account = accountOfThread();
  const std::int64_t most = std::min(mostRepeatedSteps, memoryBudget() / bytesPerStep);
  if (account.budgets > 0 && (account.steps += steps) > most) {
    fail<LimitError>("it does not finish within the limit of {} steps", most);
  }
}

}  // namespace lamina::detail
