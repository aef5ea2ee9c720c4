#pragma once

#include <lamina/core/public.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <string>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// The size of one axis, or `None`. Arithmetic is checked for overflow, and gives `None` if an operand is `None`.
class Dim {
 public:
  constexpr Dim() = default;
  template <std::integral Integer>
  constexpr Dim(Integer size) : size_(static_cast<std::int64_t>(size)) {}

  constexpr bool isKnown() const { return size_ != unknown; }
  /// The size. Throws ShapeError for `None`.
  std::int64_t value() const;
  constexpr std::int64_t valueOr(std::int64_t fallback) const { return isKnown() ? size_ : fallback; }
  /// Whether the two can turn out to be the same size.
  constexpr bool isCompatibleWith(Dim other) const { return !isKnown() || !other.isKnown() || *this == other; }
  std::string toString() const;

  friend constexpr bool operator==(Dim, Dim) = default;
  friend LAMINA_PUBLIC Dim operator+(Dim left, Dim right);
  friend LAMINA_PUBLIC Dim operator-(Dim left, Dim right);
  friend LAMINA_PUBLIC Dim operator*(Dim left, Dim right);
  /// Rounds towards zero.
  friend LAMINA_PUBLIC Dim operator/(Dim left, Dim right);

 private:
  static constexpr std::int64_t unknown = std::numeric_limits<std::int64_t>::min();
  std::int64_t size_ = unknown;
};

/// A size that is not known until the model runs.
inline constexpr Dim None{};  // NOLINT(readability-identifier-naming): Keras' spelling

/// The sizes of a tensor's axes, outermost first. A negative axis counts from the end.
class Shape {
 public:
  static constexpr int maxRank = 8;

  Shape() = default;
  Shape(std::initializer_list<Dim> dims);

  int rank() const { return rank_; }
  /// `axis` as an index from 0. Throws ShapeError if there is no such axis.
  int resolveAxis(int axis) const;
  Dim operator[](int axis) const { return dims_[resolveAxis(axis)]; }
  Dim& operator[](int axis) { return dims_[resolveAxis(axis)]; }
  Dim front() const { return (*this)[0]; }
  Dim back() const { return (*this)[-1]; }
  const Dim* begin() const { return dims_.data(); }
  const Dim* end() const { return dims_.data() + rank_; }

  bool isKnown() const;
  /// Whether the two can turn out to be the same shape.
  bool isCompatibleWith(const Shape& other) const;
  /// The product of the sizes, or `None`.
  Dim product() const;
  /// The product of the sizes. Throws ShapeError if one is `None`.
  std::int64_t elementCount() const;

  /// The axes from `first` up to but not including `last`, which may be negative or past the end.
  Shape slice(int first, int last = maxRank) const;
  /// A copy with another size on one axis.
  [[nodiscard]] Shape with(int axis, Dim size) const;
  void append(Dim size);

  /// As Keras prints it: "(None, 28, 28)".
  std::string toString() const;

  friend bool operator==(const Shape&, const Shape&) = default;
  /// The axes of `left`, then those of `right`.
  friend LAMINA_PUBLIC Shape operator+(Shape left, const Shape& right);

 private:
  std::array<Dim, maxRank> dims_{};
  int rank_ = 0;
};

using Shapes = std::vector<Shape>;

std::ostream& operator<<(std::ostream& stream, Dim size);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace lamina
LAMINA_END_PUBLIC
