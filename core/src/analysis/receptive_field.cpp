// A walk forwards finds where the input's axis lies in each node. Walks backwards then widen one position of the output
// into a stretch of the input.
#include "analysis/receptive_field.hpp"

#include "ir/scalar.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// Where the followed axis lies: a position along it is `index / inner % length`, for an index into `axis`.
struct Place {
  int axis = 0;
  std::int64_t length = 0;
  std::int64_t inner = 1;

  friend bool operator==(const Place&, const Place&) = default;
};

/// Both ends are included.
struct Stretch {
  std::int64_t first;
  std::int64_t last;

  friend bool operator==(const Stretch&, const Stretch&) = default;
};

/// Position p of a result reads its operand from (scale p + low) / divisor to (scale p + high) / divisor.
struct Reading {
  std::int64_t scale = 1;
  std::int64_t low = 0;
  std::int64_t high = 0;
  std::int64_t divisor = 1;

  Stretch of(const Stretch& result) const {
    const auto [least, most] = std::minmax({scale * result.first, scale * result.last});
    return {flooredQuotient(least + low, divisor), flooredQuotient(most + high, divisor)};
  }
};

struct Passage {
  Place place;  ///< In the result
  Reading reading{};
};

/// How the axis gets from one operand of an op into its result. Nothing if the op may mix any of its positions.
class Crossing {
 public:
  using Result = std::optional<Passage>;

  Crossing(const Shape& operand, std::size_t position, const Place& place, const Shape& result)
      : operand_(operand), position_(position), place_(place), result_(result) {}

  template <class Kind>
  Result operator()(const Kind& /*op*/) const {
    return isAnyOf<Kind, op::Unary, op::Binary, op::Compare, op::Select, op::Cast, op::Broadcast, op::Hash> ? aligned()
                                                                                                            : Result();
  }

  Result operator()(const op::Transpose& op) const {
    return movedTo(static_cast<int>(std::ranges::find(op.axes, place_.axis) - op.axes.begin()));
  }
  Result operator()(const op::Concat& op) const { return unlessAlong(op.axis); }
  Result operator()(const op::CumSum& /*op*/) const { return unlessAlong(operand_.rank() - 1); }
  Result operator()(const op::Sort& /*op*/) const { return unlessAlong(operand_.rank() - 1); }
  Result operator()(const op::Reduce& op) const {
    return place_.axis < op.first || place_.axis >= op.last ? aligned() : Result();
  }
  Result operator()(const op::MatMul& /*op*/) const { return unlessAlong(operand_.rank() - (position_ == 0 ? 1 : 2)); }

  Result operator()(const op::Gather& op) const {
    if (position_ == 1) return movedTo(op.axis + place_.axis);
    return place_.axis < op.axis ? movedTo(place_.axis) : unlessAlong(op.axis);
  }
  Result operator()(const op::Slice& op) const {
    return along({op.steps[place_.axis], op.starts[place_.axis], op.starts[place_.axis]});
  }
  Result operator()(const op::Pad& op) const {
    return along({1, -op.margins[place_.axis].before, -op.margins[place_.axis].before});
  }

  Result operator()(const op::Conv& op) const { return throughWindow(op.window, false); }
  Result operator()(const op::Pool& op) const { return throughWindow(op.window, false); }
  Result operator()(const op::ConvTranspose& op) const { return throughWindow(op.window, true); }

  Result operator()(const op::Resize& op) const {
    if (place_.axis != op.axis) return aligned();
    if (op.antialias || op.interpolation > Interpolation::Bicubic) return {};
    // In halves of the result's size, so that the centre of a pixel is whole.
    const std::int64_t from = place_.length;
    const std::int64_t pixel = 2 * op.size.value();
    const std::int64_t centre = op.halfPixelCenters ? from : 0;
    if (op.interpolation == Interpolation::Nearest) return along({2 * from, centre, centre, pixel});
    const std::int64_t sample = op.halfPixelCenters ? centre - pixel / 2 : 0;
    const std::int64_t beyond = op.interpolation == Interpolation::Bicubic ? pixel : 0;
    return along({2 * from, sample - beyond, sample + pixel - 1 + beyond, pixel});
  }

  /// The elements stay where they are, so it finds the axis that now holds the same steps through memory.
  Result operator()(const op::Reshape& /*op*/) const {
    const std::int64_t step = operand_.slice(place_.axis + 1).elementCount() * place_.inner;
    const std::int64_t span = step * place_.length;
    for (int axis = 0; axis < result_.rank(); ++axis) {
      const std::int64_t size = result_[axis].value();
      const std::int64_t newStep = result_.slice(axis + 1).elementCount();
      if (size == 1) continue;
      if (newStep * size == span) return Passage{{axis, size}, {newStep, 0, newStep - 1, step}};
      if (newStep * size % span == 0 && step % newStep == 0) return Passage{{axis, place_.length, step / newStep}};
    }
    return {};
  }

 private:
  Result movedTo(int axis) const { return Passage{{axis, place_.length, place_.inner}}; }
  /// As broadcasting pairs the axes: from the last.
  Result aligned() const { return movedTo(place_.axis + result_.rank() - operand_.rank()); }
  Result unlessAlong(int axis) const { return place_.axis == axis ? Result() : aligned(); }

  Result along(const Reading& reading) const {
    if (operand_[place_.axis] != place_.length) return {};
    return Passage{{place_.axis, result_[place_.axis].value()}, reading};
  }

  Result throughWindow(const op::Window& window, bool isTransposed) const {
    if (position_ != 0 || place_.axis == operand_.rank() - 1) return {};
    if (place_.axis == 0) return aligned();
    const op::WindowAxis& moves = window[place_.axis - 1];
    const std::int64_t before = moves.padding.before;
    return along(isTransposed ? Reading{1, before - moves.extent() + moves.stride, before, moves.stride}
                              : Reading{moves.stride, -before, moves.extent() - 1 - before});
  }

  Shape operand_;
  std::size_t position_;
  Place place_;
  Shape result_;
};

/// What a node has of the followed axis. With neither a place nor `isMixed`, it does not depend on the input.
struct Trail {
  std::optional<Place> place{};
  bool isMixed = false;
  std::vector<std::pair<NodeId, Reading>> readings{};
};

Trail follow(const Graph& graph, const Node& node, const std::vector<Trail>& earlier) {
  Trail trail;
  for (std::size_t position = 0; position < node.operands.size(); ++position) {
    const NodeId operand = node.operands[position];
    if (earlier[operand].isMixed) return {.isMixed = true};
    if (!earlier[operand].place) continue;
    if (node.type.shape.product().valueOr(0) == 0) return {.isMixed = true};
    const std::optional<Passage> passage =
        std::visit(Crossing(graph[operand].type.shape, position, *earlier[operand].place, node.type.shape), node.op);
    if (!passage || trail.place.value_or(passage->place) != passage->place) return {.isMixed = true};
    trail.place = passage->place;
    trail.readings.emplace_back(operand, passage->reading);
  }
  return trail;
}

std::vector<Trail> followTo(const Graph& graph, const std::map<NodeId, int>& axes, NodeId output) {
  std::vector<Trail> trails;
  for (NodeId id = 0; id <= output; ++id) {
    trails.push_back(axes.contains(id) ? Trail{Place{axes.at(id), graph[id].type.shape[axes.at(id)].value()}}
                                       : follow(graph, graph[id], trails));
  }
  return trails;
}

/// Whether a node has an operand that is not followed, and yet may differ along its `axis`, as a table of positions
/// does.
bool tellsPositionsApart(const Graph& graph, const Node& node, const std::vector<Trail>& trails, int axis) {
  const bool isProduct = node.as<op::MatMul>() != nullptr;
  const bool alignsOperands = node.as<op::Binary>() != nullptr || node.as<op::Compare>() != nullptr ||
                              node.as<op::Select>() != nullptr || node.as<op::Concat>() != nullptr ||
                              (isProduct && axis < node.type.shape.rank() - 2);
  const int fromEnd = axis - node.type.shape.rank();
  return alignsOperands && std::ranges::any_of(node.operands, [&](NodeId operand) {
           const Node& other = graph[operand];
           const Shape& shape = (other.as<op::Broadcast>() != nullptr ? graph[other.operands[0]] : other).type.shape;
           return !trails[operand].place && shape.rank() >= -fromEnd && shape[fromEnd] != 1;
         });
}

/// What the last of the nodes reads of the input for one position.
std::optional<Stretch> reach(const std::vector<Trail>& trails, NodeId input, std::int64_t position) {
  std::vector<std::optional<Stretch>> needed(trails.size());
  needed.back() = {position, position};
  for (std::size_t id = trails.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const auto& [operand, reading] : trails[id].readings) {
      const Stretch read = reading.of(*needed[id]);
      const Stretch known = needed[operand].value_or(read);
      if (read.first <= read.last)
        needed[operand] = {std::min(known.first, read.first), std::max(known.last, read.last)};
    }
  }
  return needed[input];
}

}  // namespace

std::optional<std::int64_t> receptiveField(const Graph& graph, NodeId input, int axis, NodeId output) {
  const std::vector<Trail> trails = followTo(graph, {{input, axis}}, output);
  if (!trails.back().place) return std::nullopt;
  // After upsampling, neighbours differ in how far they reach.
  std::int64_t longest = 0;
  for (std::int64_t position = 0; position < trails.back().place->length; ++position) {
    if (const auto read = reach(trails, input, position)) longest = std::max(longest, read->last - read->first + 1);
  }
  return longest;
}

std::optional<int> axisKeepingPositions(const Graph& graph, const std::map<NodeId, int>& axes, NodeId output) {
  const std::vector<Trail> trails = followTo(graph, axes, output);
  const std::optional<Place>& place = trails.back().place;
  if (!place || graph[output].type.shape[place->axis] != place->length) return std::nullopt;
  for (NodeId id = 0; id <= output; ++id) {
    if (trails[id].place && tellsPositionsApart(graph, graph[id], trails, trails[id].place->axis)) return std::nullopt;
  }
  for (const auto& [input, axis] : axes) {
    if (graph[input].type.shape[axis] != place->length) return std::nullopt;
    for (std::int64_t position = 0; input <= output && position < place->length; ++position) {
      const Stretch own{position, position};
      if (reach(trails, input, position).value_or(own) != own) return std::nullopt;
    }
  }
  return place->axis;
}

}  // namespace lamina::detail
