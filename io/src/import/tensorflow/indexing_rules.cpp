// The ops that take or give positions.
#include "import/tensorflow/machine.hpp"

namespace lamina::detail::tf {
namespace {

/// One element of a vector, which may be known even if the others are not.
Operands elementOf(const Operands& in, std::size_t input, std::int64_t index) {
  const auto* stacked = std::get_if<Stacked>(&in.value(input));
  const bool isPart = stacked != nullptr && stacked->whole.rank() == 1 && index < std::ssize(stacked->parts);
  return {in.machine, in.node,
          Values(1, isPart ? stacked->parts[index] : ops::squeeze(ops::slice(in[input], {{index, index + 1}}), 0))};
}

/// Python's indexing. Each mask has a bit for each part of the index.
Tensor stridedSlice(const Operands& in) {
  const std::vector<std::int64_t> strides = in.integers(3);
  const auto count = static_cast<int>(std::min<std::size_t>(strides.size(), 32));
  const auto has = [&](std::string_view mask, int part) { return (in.get<std::uint64_t>(mask, 0) >> part & 1U) != 0; };
  const auto bound = [&](std::size_t input, std::string_view mask, int part) {
    return has(mask, part) ? std::nullopt : std::optional(elementOf(in, input, part).integer(0));
  };
  Tensor x = in[0];
  for (int axis = 0, part = 0; part < count; ++part) {
    if (has("ellipsis_mask", part)) {
      axis = x.rank();
      for (int later = part + 1; later < count; ++later) axis -= has("new_axis_mask", later) ? 0 : 1;
    } else if (has("new_axis_mask", part)) {
      x = ops::expandDims(x, axis++);
    } else if (has("shrink_axis_mask", part)) {
      x = itemAt(x, elementOf(in, 1, part), 0, axis);
    } else {
      const Range range{bound(1, "begin_mask", part), bound(2, "end_mask", part), strides[part]};
      if (range.start || range.stop || range.step != 1) x = ops::sliceAxis(x, axis, range);
      ++axis;
    }
  }
  return x;
}

Tensor slice(const Operands& in) {
  Tensor x = in[0];
  for (int axis = 0; const std::int64_t size : in.integers(2)) {
    const Operands start = elementOf(in, 1, axis);
    if (!start[0].hasValues() && size >= 0) {
      x = ops::sliceFrom(x, start[0], size, axis);
    } else if (start.integer(0) != 0 || size >= 0) {
      const std::int64_t first = start.integer(0);
      x = ops::sliceAxis(x, axis, {first, size < 0 ? std::nullopt : std::optional((Dim(first) + size).value())});
      if (first < 0 || (size >= 0 && x.shape()[axis].value() != size))
        throw ShapeError("its slice is not inside its input");
    }
    ++axis;
  }
  return x;
}

/// Positions on the first axes of `shape`, along the last axis of the `indices`, as those in their flattened product.
Tensor flatPositions(const Tensor& indices, const Shape& shape) {
  Tensor flat = ops::squeeze(ops::sliceAxis(indices, -1, {0, 1}), -1);
  for (int axis = 1; axis < indices.shape().back().value(); ++axis)
    flat = flat * shape[axis].value() + ops::squeeze(ops::sliceAxis(indices, -1, {axis, axis + 1}), -1);
  return flat;
}

/// The first `shared` axes of x and of the indices go together, and the `axis` of x is indexed.
Tensor gatherInBatches(const Tensor& x, const Tensor& indices, int axis, int shared) {
  if (shared == 0) return ops::take(x, indices, axis);
  const Shape batch = x.shape().slice(0, shared);
  const Tensor moved = ops::moveAxis(x, axis, shared);
  Tensor starts = ops::reshape(ops::arange(batch.product()) * x.shape()[axis].value(), batch);
  while (starts.rank() < indices.rank()) starts = ops::expandDims(starts, -1);
  Tensor taken =
      ops::take(ops::reshape(moved, Shape{batch.product() * x.shape()[axis]} + moved.shape().slice(shared + 1)),
                indices + starts);
  for (int between = shared; between < x.shape().resolveAxis(axis); ++between)
    taken = ops::moveAxis(taken, indices.rank() + between - shared, between);
  return taken;
}

Tensor gather(const Operands& in) {
  const int given = in.get("batch_dims", 0);
  const int shared = given < 0 ? given + in[1].rank() : given;
  return gatherInBatches(in[0], in[1], in.values.size() > 2 ? in.axis(2) : shared,
                         std::clamp(shared, 0, Shape::maxRank));
}

Tensor gatherByPositions(const Operands& in) {
  const Shape shape = in[0].shape();
  const auto depth = static_cast<int>(std::min<std::int64_t>(in[1].shape().back().value(), Shape::maxRank));
  return ops::take(ops::reshape(in[0], Shape{shape.slice(0, depth).product()} + shape.slice(depth)),
                   flatPositions(in[1], shape));
}

Tensor oneHot(const Operands& in) {
  const Tensor isHot =
      ops::equal(ops::expandDims(in[0], -1), applyOp(in, "Range", {Operand(0).tensor(), in[1], Operand(1).tensor()}));
  return ops::moveAxis(ops::where(isHot, in[2], in[3]), -1, in.get("axis", -1));
}

Tensors topK(const Operands& in) {
  const auto [values, indices] = ops::topK(in[0], in.axis(1));
  return {values, indices};
}

Tensor bandPart(const Operands& in) {
  const auto places = [&](int axis) {
    return applyOp(in, "Range",
                   {Operand(0).tensor(), Operand(in[0].shape()[axis].value()).tensor(), Operand(1).tensor()});
  };
  const Tensor below = ops::expandDims(places(-2), -1) - places(-1);
  Tensor x = in[0];
  const Tensor zero = ops::cast(Operand(0).tensor(), x.dtype());
  if (in.integer(1) >= 0) x = ops::where(ops::lessEqual(below, in.integer(1)), x, zero);
  if (in.integer(2) >= 0) x = ops::where(ops::lessEqual(-below, in.integer(2)), x, zero);
  return x;
}

Tensor bincount(const Operands& in) {
  const Tensor ids = in.node->op == "Bincount" ? ops::reshape(in[0], {-1}) : in[0];
  const Tensor weights = in[2].shape().product() == 0 ? Operand(1).tensor() : ops::reshape(in[2], ids.shape());
  const Tensor counts = ops::bincount(ids, in.shape(1).product(), weights);
  return ops::cast(in.get("binary_output", false) ? ops::minimum(counts, 1) : counts, in[2].dtype());
}

}  // namespace

Tensor itemAt(const Tensor& x, const Operands& in, std::size_t position, int axis) {
  if (!in[position].hasValues()) return ops::take(x, in[position], axis);
  const std::int64_t index = in.integer(position);
  return ops::squeeze(
      ops::sliceAxis(x, axis, {index, index == -1 ? std::nullopt : std::optional((Dim(index) + 1).value())}), axis);
}

Rules indexingRules() {
  return {
      {"StridedSlice", onBothParts(stridedSlice)},
      {"Slice", onBothParts(slice)},
      {"Gather", gather},
      {"GatherV2", gather},
      {"ResourceGather", gather},
      {"GatherNd", gatherByPositions},
      {"ScatterNd",
       [](const Operands& in) {
         return ops::cast(ops::scatter(in[0], in.machine->anchored(in[1]), in.shape(2)), in[1].dtype());
       }},
      {"TensorScatterUpdate", [](const Operands& in) { return ops::scatterUpdate(in[0], in[1], in[2]); }},
      {"UnsortedSegmentSum",
       [](const Operands& in) {
         return ops::cast(ops::segmentSum(in.machine->anchored(in[0]), in[1], in.shape(2).product()), in[0].dtype());
       }},
      {"OneHot", oneHot},
      {"TopKV2", topK},
      {"MatrixBandPart", bandPart},
      {"Bincount", bincount},
      {"DenseBincount", bincount},
  };
}

}  // namespace lamina::detail::tf
