// Each op's type is worked out again here, apart from the code that makes and rewrites nodes.
#include "passes/verify.hpp"

#include "core/fail.hpp"
#include "ir/lists.hpp"
#include "ops/composites.hpp"
#include "ops/rules.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw ValueError(std::string(otherwise));
}

/// Throws an Error for a node that is wrong.
class NodeCheck {
 public:
  NodeCheck(const Graph& graph, const Node& node) : graph_(&graph), node_(&node), in_(graph.typesOf(node.operands)) {}

  template <class Kind>
  void operator()(const Kind& op) const {
    if constexpr (Composite<Kind>) {
      require(compositeTypes(op, in_) == node_->types(), "its definition gives other types");
    } else {
      static_assert(isAnyOf<Kind, op::Text, op::Hash, op::Native>, "this op needs a check");
    }
  }

  void operator()(const op::Input& /*op*/) const { takes({}); }
  void operator()(const op::Constant& op) const { takes({}).gives(op.value.type()); }
  void operator()(const op::Result& op) const {
    require(in_.size() == 1 && op.index > 0 && op.index < source().types().size(), "its operand has no such result");
    gives(source().types()[op.index]);
  }

  void operator()(const op::Unary& /*op*/) const { takes({real}).gives(in_[0]); }
  void operator()(const op::SumAcross& /*op*/) const { takes({real}).gives(in_[0]); }
  void operator()(const op::CumSum& /*op*/) const { takes({own()}).gives(in_[0]); }
  void operator()(const op::Sort& op) const {
    takes({first()}).gives({in_[0].shape, op.givesOrder ? DType::Int32 : first()});
  }
  void operator()(const op::Binary& /*op*/) const { takes({own(), own()}).gives({broadcast(), own()}); }
  void operator()(const op::Compare& /*op*/) const { takes({first(), first()}).gives({broadcast(), DType::Bool}); }
  void operator()(const op::Select& /*op*/) const { takes({DType::Bool, own(), own()}).gives({broadcast(), own()}); }
  void operator()(const op::Cast& op) const { takes({first()}).gives({in_[0].shape, op.dtype}); }
  void operator()(const op::Random& op) const {
    require(first() == index, "it has no key");
    gives({op.shape});
  }

  void operator()(const op::Reshape& /*op*/) const {
    takes({own()});
    require(in_[0].shape.product() == shape().product(), "it changes the number of elements");
  }
  void operator()(const op::Broadcast& op) const {
    takes({own()}).gives({broadcastShapes(in_[0].shape, op.shape), own()});
  }
  void operator()(const op::Transpose& op) const {
    takes({own()});
    Shape moved;
    for (const int axis : op.axes) moved.append(in_[0].shape[axis]);
    require(moved.rank() == in_[0].shape.rank(), "it drops an axis");
    gives({moved, own()});
  }
  void operator()(const op::Slice& op) const {
    takes({own()}).gives({op.shape, own()});
    for (int axis = 0; axis < op.shape.rank() && op.shape.elementCount() > 0; ++axis) {
      const std::int64_t last = op.starts.at(axis) + (op.shape[axis].value() - 1) * op.steps.at(axis);
      require(std::min(op.starts[axis], last) >= 0 && std::max(op.starts[axis], last) < in_[0].shape[axis].value(),
              "it reads past its operand");
    }
  }
  void operator()(const op::Concat& op) const {
    Dim size = 0;
    for (const TensorType& part : in_) {
      require(TensorType{part.shape.with(op.axis, shape()[op.axis]), part.dtype} == node_->type, "a part does not fit");
      size = size + part.shape[op.axis];
    }
    gives({shape().with(op.axis, size), own()});
  }
  void operator()(const op::Pad& op) const {
    Shape padded = takes({own()}).in_[0].shape;
    for (int axis = 0; axis < padded.rank(); ++axis) {
      padded[axis] = padded[axis] + op.margins.at(axis).before + op.margins[axis].after;
    }
    gives({padded, own()});
  }
  void operator()(const op::Reduce& op) const {
    Shape reduced = takes({own()}).in_[0].shape;
    for (int axis = op.first; axis < op.last; ++axis) reduced[axis] = 1;
    gives({reduced, own()});
  }
  void operator()(const op::Resize& op) const { takes({real}).gives({in_[0].shape.with(op.axis, op.size)}); }

  void operator()(const op::Gather& op) const { takes({own(), index}).gives({taken(in_[0].shape, op.axis), own()}); }
  void operator()(const op::Put& op) const {
    takes({own(), index, own()}).gives(in_[0]);
    require(in_[2].shape == taken(shape(), op.axis), "the slices do not fit the indices");
  }
  void operator()(const op::ScatterAdd& op) const {
    takes({real, index}).gives({shape()});
    require(in_[0].shape == taken(shape(), op.axis), "the slices do not fit the indices");
  }

  void operator()(const op::MatMul& /*op*/) const {
    const Shape& left = takes({real, real}).in_[0].shape;
    const Shape& right = in_[1].shape;
    require(left.back() == right[-2], "the depths differ");
    gives({broadcastShapes(left.slice(0, -2), right.slice(0, -2)) + Shape{left[-2], right.back()}});
  }
  void operator()(const op::Conv& op) const {
    takes({real, real}).gives({windowedShape(in_[0].shape, op.window).with(-1, in_[1].shape.back())});
  }
  void operator()(const op::ConvTranspose& op) const {
    Shape spread = takes({real, real}).in_[0].shape.with(-1, in_[1].shape[-2]);
    int axis = 0;
    for (const op::WindowAxis& along : op.window) {
      Dim& size = spread[++axis];
      size = (size - 1) * along.stride + along.extent() - along.padding.before - along.padding.after;
    }
    gives({spread});
  }
  void operator()(const op::KernelGradient& op) const {
    Shape sizes;
    for (const op::WindowAxis& along : op.window) sizes.append(along.size);
    takes({real, real}).gives({sizes + Shape{op.groupChannels, in_[1].shape.back()}});
  }
  void operator()(const op::Pool& op) const { takes({real}).gives({windowedShape(in_[0].shape, op.window)}); }
  void operator()(const op::MaxPoolGradient& /*op*/) const { takes({real, real, real}).gives(in_[0]); }

  void operator()(const op::Scan& op) const {
    const std::string fault = findFault(*op.body);
    require(fault.empty(), fault);
    TensorTypes inputs = op.body->typesOf(op.body->inputs());
    TensorTypes outputs = op.body->typesOf(op.body->outputs());
    require(splitAt(inputs, op.carries).first == splitAt(outputs, op.carries).first, "its body changes a carry's type");
    const auto stack = [&](TensorType& step) { step.shape = Shape{op.steps} + step.shape; };
    std::ranges::for_each(std::span(inputs).subspan(op.carries, op.sequences), stack);
    std::ranges::for_each(std::span(outputs).subspan(op.carries), stack);
    require(inputs == in_ && outputs == node_->types(), "its body has other types");
  }

 private:
  static constexpr DType real = DType::Float32;
  static constexpr DType index = DType::Int64;

  const Node& source() const { return (*graph_)[node_->operands[0]]; }
  const Shape& shape() const { return node_->type.shape; }
  DType own() const { return node_->type.dtype; }
  DType first() const { return in_.empty() ? own() : in_[0].dtype; }

  Shape broadcast() const {
    Shape all;
    for (const TensorType& operand : in_) all = broadcastShapes(all, operand.shape);
    return all;
  }
  Shape taken(const Shape& table, int axis) const {
    return table.slice(0, axis) + in_[1].shape + table.slice(axis + 1);
  }

  const NodeCheck& takes(std::initializer_list<DType> dtypes) const {
    require(std::ranges::equal(in_, dtypes, {}, &TensorType::dtype), "it has the wrong operands");
    return *this;
  }
  void gives(const TensorType& type) const {
    if (node_->types() == TensorTypes{type}) return;
    fail<ValueError>("it should give {} {}, not {} {}", toString(type.dtype), type.shape, toString(own()), shape());
  }

  const Graph* graph_;
  const Node* node_;
  TensorTypes in_;
};

}  // namespace

std::string findFault(const Graph& graph) {
  const auto areBefore = [](const std::vector<NodeId>& nodes, NodeId end) {
    return std::ranges::all_of(nodes, [end](NodeId id) { return id >= 0 && id < end; });
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    try {
      require(areBefore(graph[id].operands, id), "an operand does not stand before it");
      std::visit(NodeCheck(graph, graph[id]), graph[id].op);
    } catch (const Error& error) {
      return fmt::format("node {} ({}): {}", id, nameOf(graph[id].op), error.what());
    }
  }
  return areBefore(graph.outputs(), graph.size()) ? "" : "an output is not a node";
}

}  // namespace lamina::detail
