#include "core/random.hpp"

#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/ops/random.hpp>

#include "core/fail.hpp"
#include "ir/apply.hpp"
#include "ops/scan.hpp"

#include <numbers>
#include <utility>

namespace lamina {

using namespace detail;

namespace {

DrawSource*& latestDrawSource() {
  static thread_local DrawSource* source = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
  return source;
}

Draws nextDraws() {
  if (DrawSource* source = DrawSource::innermost()) return source->next();
  return {Tensor::of<std::int64_t>({2}, {static_cast<std::int64_t>(nextSeed()), 0})};
}

}  // namespace

DrawSource::DrawSource() : outer_(std::exchange(latestDrawSource(), this)) {}
DrawSource::~DrawSource() { latestDrawSource() = outer_; }
DrawSource* DrawSource::innermost() { return latestDrawSource(); }

Tensor detail::randomUniform(const Draws& draws, const Shape& shape) {
  return apply(op::Random{shape, draws.seed, draws.stream}, randomOperands(draws.key), {shape});
}

// By the method of Box and Muller.
Tensor detail::randomNormal(const Draws& first, const Draws& second, const Shape& shape) {
  const Tensor radius = ops::sqrt(ops::log(1 - randomUniform(first, shape)) * -2);
  return radius * ops::cos(randomUniform(second, shape) * (2 * std::numbers::pi));
}

Tensor ops::randomUniform(const Shape& shape, float low, float high) {
  return detail::randomUniform(nextDraws(), shape) * (high - low) + low;
}

Tensor ops::randomInteger(const Shape& shape, std::int32_t low, std::int32_t high) {
  constexpr std::int64_t mostChoices = 1 << 24;
  const std::int64_t choices = std::int64_t{high} - low;
  if (choices < 1 || choices > mostChoices) {
    fail<ValueError>("there must be from 1 to {} numbers to draw from, but from {} to {} there are {}", mostChoices,
                     low, high, choices);
  }
  return minimum(cast(randomUniform(shape, 0, static_cast<float>(choices)), DType::Int32), choices - 1) + low;
}

Tensor ops::randomNormal(const Shape& shape, float mean, float stddev) {
  const Draws first = nextDraws();
  return detail::randomNormal(first, nextDraws(), shape) * stddev + mean;
}

}  // namespace lamina
