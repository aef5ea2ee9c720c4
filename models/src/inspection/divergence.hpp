#pragma once

#include <lamina/models/diff.hpp>

#include <map>

namespace lamina::detail {

/// `counterparts` gives, for the paths of layers in the first model, those in the second. The result has each pair's
/// largest error, in the order in which the first model runs.
std::vector<Divergence> measureDivergences(const Model& first, const Model& second,
                                           const std::map<std::string, std::string>& counterparts,
                                           const DiffOptions& options);

/// How two tensors of one shape differ. Equal NaNs and infinities do not.
struct Deviation {
  std::int64_t count = 0;
  double largest = 0;
  double largestMagnitude = 0;  ///< Of the finite elements of both
};

Deviation deviationOf(const Tensor& first, const Tensor& second);

}  // namespace lamina::detail
