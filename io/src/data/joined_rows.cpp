#include "data/joined_rows.hpp"

#include "core/fail.hpp"
#include "core/ids.hpp"
#include "core/staging.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

void checkJoins(const std::string& name, const TensorType& type, const JoinedRows::Part& first) {
  const bool areAlike = type.shape.rank() > 0 && first.type.shape.rank() > 0 &&
                        type.shape.slice(1).isCompatibleWith(first.type.shape.slice(1)) &&
                        (type.dtype == DType::String) == (first.type.dtype == DType::String);
  if (areAlike) return;
  fail<ShapeError>("{} gives {} of the shape {}, which cannot run together with those of {}, of {}", printable(name),
                   toString(type.dtype), type.shape, printable(first.name), first.type.shape);
}

TensorType joinedType(const std::vector<JoinedRows::Part>& parts, DType numberType) {
  TensorType joined = parts[0].type;
  for (const JoinedRows::Part& part : std::span(parts).subspan(1)) {
    checkJoins(part.name, part.type, parts[0]);
    joined.shape[0] = joined.shape[0] + part.type.shape[0];
  }
  if (joined.dtype != DType::String && numberType != DType::String) joined.dtype = numberType;
  return joined;
}

}  // namespace

JoinedRows::JoinedRows(std::vector<Part> parts, DType numberType)
    : Rows(joinedType(parts, numberType)), parts_(std::move(parts)) {
  for (const Part& part : parts_) ends_.push_back((ends_.empty() ? 0 : ends_.back()) + part.type.shape[0].value());
}

Tensor JoinedRows::read(std::int64_t first, std::int64_t count) {
  TensorAssembly rows(count);
  const auto append = [&](const Tensor& piece) {
    rows.append(piece.dtype() == type().dtype ? piece : toIds(piece, type().dtype));
  };
  if (count == 0) append(opened(0).read(0, 0));
  for (std::int64_t row = first; row < first + count;) {
    const std::size_t index = std::ranges::upper_bound(ends_, row) - ends_.begin();
    Rows& part = opened(index);
    const std::int64_t taken = std::min(first + count, ends_[index]) - row;
    append(part.read(row - (ends_[index] - part.count()), taken));
    row += taken;
  }
  return rows.finish();
}

Rows& JoinedRows::opened(std::size_t part) {
  if (open_ && openPart_ == part) return *open_;
  open_ = nullptr;
  RowsPtr rows = parts_[part].open();
  checkJoins(parts_[part].name, rows->type(), parts_[0]);
  if (rows->count() != parts_[part].type.shape[0]) {
    fail<IoError>("{}: it was written to while it was being read", printable(parts_[part].name));
  }
  openPart_ = part;
  open_ = std::move(rows);
  return *open_;
}

}  // namespace lamina::detail
