#include "training/totals.hpp"

#include <algorithm>

namespace lamina::detail {

void Totals::add(const Objective::Tally& tally, std::span<const float> sums) {
  Total& total = totals_[tally.name];
  if (total.sums.empty()) total = {std::vector<double>(sums.size()), tally.result};
  std::ranges::transform(total.sums, sums, total.sums.begin(), std::plus());
}

Logs Totals::logs() const {
  Logs logs;
  for (const auto& [name, total] : totals_) {
    const std::vector<double> values = total.result(total.sums);
    for (std::size_t index = 0; index < values.size(); ++index) {
      logs[values.size() == 1 ? name : fmt::format("{}[{}]", name, index)] = values[index];
    }
  }
  return logs;
}

}  // namespace lamina::detail
