#include <lamina/core/spatial.hpp>

#include "core/fail.hpp"
#include "core/spatial_axes.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace lamina {

using detail::fail;

namespace {

// In the order of the enumerators.
constexpr std::array<std::string_view, 2> dataFormats{"channels_last", "channels_first"};
constexpr std::array<std::string_view, 6> paddings{"valid", "same", "causal", "explicit", "full", "theano_same"};
constexpr std::array<std::string_view, 8> interpolations{"nearest",  "bilinear", "bicubic",  "lanczos3",
                                                         "lanczos5", "area",     "gaussian", "mitchellcubic"};

template <class Enum>
Enum parse(std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    fail<ValueError>("expected one of {}, but got {}", fmt::join(names, ", "), detail::quote(name));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view toString(DataFormat format) { return dataFormats.at(static_cast<std::size_t>(format)); }
std::string_view toString(Padding padding) { return paddings.at(static_cast<std::size_t>(padding)); }
std::string_view toString(Interpolation interpolation) {
  return interpolations.at(static_cast<std::size_t>(interpolation));
}

DataFormat parseDataFormat(std::string_view name) { return parse<DataFormat>(name, dataFormats); }
Padding parsePadding(std::string_view name) { return parse<Padding>(name, paddings); }
Interpolation parseInterpolation(std::string_view name) { return parse<Interpolation>(name, interpolations); }

std::vector<int> Sizes::expand(int rank, std::string_view argument, int minimum) const {
  if (values_.size() != 1 && std::ssize(values_) != rank) {
    fail<ValueError>("{} needs one number, or one for each of {} axes, but got {}", argument, rank, values_.size());
  }
  if (std::ranges::min(values_) < minimum) {
    fail<ValueError>("{} must be at least {}, but got {}", argument, minimum, values_);
  }
  return values_.size() == 1 ? std::vector<int>(rank, values_[0]) : values_;
}

Margins::Margins(std::initializer_list<std::pair<int, int>> sides) : paired_(true) {
  for (const auto& [before, after] : sides) amounts_.insert(amounts_.end(), {before, after});
}

Margins::Margins(const std::vector<Margin>& sides) : paired_(true) {
  for (const auto& [before, after] : sides) amounts_.insert(amounts_.end(), {before, after});
}

std::vector<Margin> Margins::expand(int rank, std::string_view argument) const {
  const std::ptrdiff_t count = std::ssize(amounts_);
  const bool perSide = count == std::ptrdiff_t{2} * rank;
  if (!perSide && (paired_ || (count != 1 && count != rank))) {
    fail<ValueError>("{} needs one number, or one or two for each of {} axes, but got {}", argument, rank,
                     paired_ ? detail::countOf(count / 2, "pair") : detail::countOf(count, "number"));
  }
  if (std::ranges::any_of(amounts_, [](int amount) { return amount < 0; })) {
    fail<ValueError>("{} cannot be negative, but got {}", argument, amounts_);
  }
  std::vector<Margin> sides(rank);
  for (std::size_t axis = 0; axis < sides.size(); ++axis) {
    const std::size_t first = perSide ? 2 * axis : axis % amounts_.size();
    sides[axis] = {amounts_[first], amounts_[perSide ? first + 1 : first]};
  }
  return sides;
}

int detail::spatialRank(const Shape& shape) {
  if (shape.rank() < 3 || shape.rank() > 5) {
    fail<ShapeError>("expected a batch axis, one to three spatial axes and channels, but got the shape {}", shape);
  }
  return shape.rank() - 2;
}

Dim detail::windowCount(Dim size, Dim extent, int stride, int axis) {
  const Dim slack = size - extent;
  if (slack.valueOr(0) < 0) {
    fail<ShapeError>("a window of {} does not fit in the {} elements of spatial axis {}", extent, size, axis);
  }
  return slack / stride + 1;
}

}  // namespace lamina
