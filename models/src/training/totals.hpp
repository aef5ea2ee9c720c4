#pragma once

#include "training/objective.hpp"

#include <map>
#include <span>

namespace lamina::detail {

/// The Logs of the batches so far.
class Totals {
 public:
  void add(const Objective::Tally& tally, std::span<const float> sums);
  Logs logs() const;

 private:
  struct Total {
    std::vector<double> sums;
    MetricResult result;
  };

  std::map<std::string, Total> totals_;
};

}  // namespace lamina::detail
