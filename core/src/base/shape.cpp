#include <lamina/core/shape.hpp>

#include "base/system/overflow.hpp"
#include "core/fail.hpp"

#include <algorithm>
#include <ostream>

namespace lamina {

using detail::fail;

namespace {

template <class Overflows>
Dim checked(Dim left, char operation, Dim right, Overflows overflows) {
  if (!left.isKnown() || !right.isKnown()) return None;
  std::int64_t result = 0;
  if (overflows(left.value(), right.value(), &result) || !Dim(result).isKnown()) {
    fail<ShapeError>("the size {} {} {} is too large", left, operation, right);
  }
  return result;
}

}  // namespace

std::int64_t Dim::value() const {
  if (!isKnown()) throw detail::UnknownSizeError("a size that must be known is None");
  return size_;
}

std::string Dim::toString() const { return isKnown() ? std::to_string(size_) : "None"; }

Dim operator+(Dim left, Dim right) { return checked(left, '+', right, detail::sumOverflows); }

Dim operator-(Dim left, Dim right) { return checked(left, '-', right, detail::differenceOverflows); }

Dim operator*(Dim left, Dim right) { return checked(left, '*', right, detail::productOverflows); }

Dim operator/(Dim left, Dim right) {
  if (right == 0) fail<ShapeError>("the size {} cannot be divided by 0", left);
  return left.isKnown() && right.isKnown() ? Dim(left.size_ / right.size_) : None;
}

Shape::Shape(std::initializer_list<Dim> dims) {
  for (const Dim size : dims) append(size);
}

int Shape::resolveAxis(int axis) const {
  if (axis < -rank_ || axis >= rank_) fail<ShapeError>("the shape {}, of rank {}, has no axis {}", *this, rank_, axis);
  return axis < 0 ? axis + rank_ : axis;
}

bool Shape::isKnown() const { return std::ranges::all_of(*this, &Dim::isKnown); }

bool Shape::isCompatibleWith(const Shape& other) const {
  return std::ranges::equal(*this, other, &Dim::isCompatibleWith);
}

Dim Shape::product() const {
  Dim result = 1;
  for (const Dim size : *this) result = result * size;
  return result;
}

std::int64_t Shape::elementCount() const {
  const Dim count = product();
  if (!count.isKnown()) fail<ShapeError>("every size must be known, but the shape is {}", *this);
  return count.value();
}

Shape Shape::slice(int first, int last) const {
  const auto clamped = [this](int axis) { return std::clamp(axis < 0 ? axis + rank_ : axis, 0, rank_); };
  Shape part;
  for (int axis = clamped(first); axis < clamped(last); ++axis) part.append(dims_[axis]);
  return part;
}

Shape Shape::with(int axis, Dim size) const {
  Shape changed = *this;
  changed[axis] = size;
  return changed;
}

void Shape::append(Dim size) {
  if (rank_ == maxRank) fail<ShapeError>("a tensor's rank is limited to {}", maxRank);
  dims_[rank_++] = size;
}

std::string Shape::toString() const { return fmt::format("({}{})", fmt::join(*this, ", "), rank_ == 1 ? "," : ""); }

Shape operator+(Shape left, const Shape& right) {
  for (const Dim size : right) left.append(size);
  return left;
}

std::ostream& operator<<(std::ostream& stream, Dim size) { return stream << size.toString(); }
std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << shape.toString(); }

}  // namespace lamina
