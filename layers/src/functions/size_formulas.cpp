#include "functions/size_formulas.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail {
namespace {

/// (x * factor + offset) // divisor
struct Formula {
  std::int64_t factor = 1;
  std::int64_t offset = 0;
  std::int64_t divisor = 1;
};

bool gives(const Formula& formula, const Series& base, const Series& wanted) {
  return std::ranges::equal(base, wanted, {},
                            [&](std::int64_t x) { return (x * formula.factor + formula.offset) / formula.divisor; });
}

std::optional<Formula> fit(const Series& base, const Series& wanted, bool mayRound) {
  const auto [low, high] = std::ranges::minmax_element(base);
  const std::int64_t least = wanted[low - base.begin()];
  const std::int64_t rise = wanted[high - base.begin()] - least;
  const std::int64_t run = *high - *low;
  if (run == 0 || !std::in_range<std::int32_t>(*high)) return std::nullopt;
  const std::int64_t common = std::gcd(rise, run);
  const Formula line{rise / common, least * (run / common) - *low * (rise / common), run / common};
  const auto isExact = [&](std::int64_t x) { return (x * line.factor + line.offset) % line.divisor == 0; };
  if (std::ranges::all_of(base, isExact) && gives(line, base, wanted)) return line;

  // Only a formula that no other matches, since the probes may lack the remainder that tells two apart.
  std::vector<Formula> rounding;
  for (std::int64_t divisor = 2; mayRound && divisor <= std::ssize(base); ++divisor) {
    for (std::int64_t offset = 0; offset < divisor; ++offset) {
      if (gives({1, offset, divisor}, base, wanted)) rounding.push_back({1, offset, divisor});
    }
  }
  return rounding.size() == 1 ? std::optional(rounding[0]) : std::nullopt;
}

}  // namespace

bool isSteady(const Series& series) { return std::ranges::count(series, series[0]) == std::ssize(series); }

void SizeFormulas::noteAxis(const Argument& value, int axis, const Series& sizes) {
  if (!isSteady(sizes) && std::ranges::count(axes_, sizes, &Axis::sizes) == 0) axes_.push_back({value, axis, sizes});
}

Argument SizeFormulas::sizeOfAxis(const Argument& value, int axis) {
  return function_->add("GetItem", {{"x", function_->add("Shape", {{"x", value}})}, {"key", axis}});
}

std::optional<Argument> SizeFormulas::find(const Series& wanted) {
  if (isSteady(wanted)) return wanted[0];
  if (!std::ranges::all_of(wanted, [](std::int64_t number) { return std::in_range<std::int32_t>(number); }))
    return std::nullopt;
  if (const auto known = found_.find(wanted); known != found_.end()) return known->second;
  const auto remember = [&](const Argument& size) { return found_.emplace(wanted, size).first->second; };
  if (const auto same = std::ranges::find(axes_, wanted, &Axis::sizes); same != axes_.end()) {
    return remember(sizeOfAxis(same->value, same->axis));
  }

  constexpr std::size_t mostFactors = 4;
  constexpr std::size_t mostAxes = 16;
  std::vector<std::vector<std::size_t>> products{{}};
  for (std::size_t next = 0; next < products.size() && products[next].size() < mostFactors; ++next) {
    const std::vector<std::size_t> shorter = products[next];
    for (std::size_t axis = shorter.empty() ? 0 : shorter.back(); axis < std::min(axes_.size(), mostAxes); ++axis) {
      products.emplace_back(shorter).push_back(axis);
      if (const std::optional<Argument> size = fromProduct(wanted, products.back())) return remember(*size);
    }
  }
  return std::nullopt;
}

std::optional<Argument> SizeFormulas::fromProduct(const Series& wanted, const std::vector<std::size_t>& factors) {
  Series base(wanted.size(), 1);
  for (const std::size_t factor : factors) {
    const auto times = [](std::int64_t a, std::int64_t b) { return b != 0 && a > (1LL << 40) / b ? 1LL << 40 : a * b; };
    std::ranges::transform(base, axes_[factor].sizes, base.begin(), times);
  }
  const std::optional<Formula> formula = fit(base, wanted, factors.size() == 1);
  if (!formula) return std::nullopt;

  Argument size;
  const auto apply = [&](std::string_view operation, const Argument& other) {
    size = size.isNone() ? other : function_->add(operation, {{"x1", size}, {"x2", other}});
  };
  for (const std::size_t factor : factors) apply("Multiply", sizeOfAxis(axes_[factor].value, axes_[factor].axis));
  if (formula->factor != 1) apply("Multiply", formula->factor);
  if (formula->offset != 0) apply("Add", formula->offset);
  if (formula->divisor != 1) apply("FloorDivide", formula->divisor);
  return size;
}

}  // namespace lamina::detail
