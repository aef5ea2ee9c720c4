#include "inspection/divergence.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "inference/batches.hpp"
#include "inspection/taps.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>

namespace lamina::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Gives the outputs of every call in a model.
class Probe {
 public:
  explicit Probe(const Model& model)
      : sites_(callSitesOf(model)), tapped_(tap(model, std::vector<bool>(sites_.size(), true))) {}

  const std::vector<CallSite>& sites() const { return sites_; }

  std::vector<Tensors> run(const Tensors& inputs, int threads, ComputePrecision precision) const {
    const Tensors all = tapped_.predict(inputs, {.threads = threads, .precision = precision});
    std::vector<Tensors> bySite;
    auto next = all.begin();
    for (const CallSite& site : sites_) {
      bySite.emplace_back(next, next + static_cast<std::ptrdiff_t>(site.outputCount));
      next += static_cast<std::ptrdiff_t>(site.outputCount);
    }
    return bySite;
  }

 private:
  std::vector<CallSite> sites_;
  Model tapped_;
};

double errorOf(const Tensor& first, const Tensor& second) {
  const bool hasText = first.dtype() == DType::String || second.dtype() == DType::String;
  if (first.shape() != second.shape() || (hasText && first.dtype() != second.dtype())) return infinity;
  if (hasText) return std::ranges::equal(first.values<std::string>(), second.values<std::string>()) ? 0 : infinity;
  const Deviation deviation = deviationOf(first, second);
  return deviation.count == 0 ? 0 : deviation.largest / deviation.largestMagnitude;
}

double errorOf(const Tensors& first, const Tensors& second) {
  double worst = first.size() == second.size() ? 0 : infinity;
  for (std::size_t index = 0; index < std::min(first.size(), second.size()); ++index) {
    worst = std::max(worst, errorOf(first[index], second[index]));
  }
  return worst;
}

/// A shared layer's calls are paired in order.
std::vector<std::pair<std::size_t, std::size_t>> pairSites(const Probe& first, const Probe& second,
                                                           const std::map<std::string, std::string>& counterparts) {
  std::map<std::string, std::deque<std::size_t>> unpaired;
  for (std::size_t site = 0; site < second.sites().size(); ++site)
    unpaired[second.sites()[site].layer.path].push_back(site);
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t site = 0; site < first.sites().size(); ++site) {
    const auto other = counterparts.find(first.sites()[site].layer.path);
    if (other == counterparts.end() || unpaired[other->second].empty()) continue;
    pairs.emplace_back(site, unpaired[other->second].front());
    unpaired[other->second].pop_front();
  }
  return pairs;
}

}  // namespace

Deviation deviationOf(const Tensor& first, const Tensor& second) {
  const DType dtype = std::max(first.dtype(), second.dtype());
  const Tensor left = ops::cast(first, dtype);
  const Tensor right = ops::cast(second, dtype);
  Deviation deviation;
  visitNumeric(dtype, [&]<class T>(T) {
    const std::span<const T> ones = left.values<T>();
    const std::span<const T> others = right.values<T>();
    for (std::size_t index = 0; index < ones.size(); ++index) {
      const auto one = static_cast<double>(ones[index]);
      const auto other = static_cast<double>(others[index]);
      for (const double value : {one, other}) {
        if (std::isfinite(value)) deviation.largestMagnitude = std::max(deviation.largestMagnitude, std::abs(value));
      }
      if (one == other || (std::isnan(one) && std::isnan(other))) continue;
      ++deviation.count;
      deviation.largest = std::isnan(one - other) ? infinity : std::max(deviation.largest, std::abs(one - other));
    }
  });
  return deviation;
}

std::vector<Divergence> measureDivergences(const Model& first, const Model& second,
                                           const std::map<std::string, std::string>& counterparts,
                                           const DiffOptions& options) {
  const Probe left(first);
  const Probe right(second);
  const std::vector<std::pair<std::size_t, std::size_t>> pairs = pairSites(left, right, counterparts);
  // All the layers' outputs take much memory, so the samples go one at a time where they can.
  const std::int64_t samples =
      std::min(sampleCount(first, options.inputs), sampleCount(second, options.inputs)).value_or(1);
  std::vector<Divergence> errors;
  errors.reserve(pairs.size());
  for (const auto& [site, counterpart] : pairs) errors.push_back({left.sites()[site].layer.path});
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    Tensors inputs = options.inputs;
    for (Tensor& input : inputs) input = samples == 1 ? input : ops::slice(input, {{sample, sample + 1}});
    const std::vector<Tensors> ones =
        withContext("the first model", [&] { return left.run(inputs, options.threads, ComputePrecision::Float32); });
    const std::vector<Tensors> others =
        withContext("the second model", [&] { return right.run(inputs, options.threads, options.precision); });
    for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
      errors[pair].error = std::max(errors[pair].error, errorOf(ones[pairs[pair].first], others[pairs[pair].second]));
    }
  }
  return errors;
}

}  // namespace lamina::detail
