#include "core/twins.hpp"

#include "core/tensor_access.hpp"
#include "ops/composites.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace lamina::test {
namespace {

namespace op = detail::op;
using Index = std::vector<std::int64_t>;

struct Array {
  Index sizes;
  std::vector<double> values{};

  /// Aligned with the last axes, and broadcast.
  double operator[](const Index& index) const {
    std::int64_t flat = 0;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      flat = flat * sizes[axis] + (sizes[axis] == 1 ? 0 : index[index.size() - sizes.size() + axis]);
    }
    return values.at(flat);
  }

  bool has(const Index& index) const {
    return std::ranges::equal(index, sizes, [](std::int64_t at, std::int64_t size) { return at >= 0 && at < size; });
  }
};

using Operands = std::vector<const Array*>;

Index sizesOf(const Shape& shape) {
  Index sizes;
  for (const Dim size : shape) sizes.push_back(size.value());
  return sizes;
}

void forEachIndex(const Index& sizes, const std::function<void(const Index&)>& visit) {
  if (std::ranges::count(sizes, 0) != 0) return;
  Index index(sizes.size());
  for (std::size_t carried = 1; carried != 0;) {
    visit(index);
    for (carried = sizes.size(); carried > 0 && ++index[carried - 1] == sizes[carried - 1]; --carried) {
      index[carried - 1] = 0;
    }
  }
}

std::vector<double> rowAt(const Array& x, Index at) {
  std::vector<double> row;
  for (at.back() = 0; at.back() < x.sizes.back(); ++at.back()) row.push_back(x[at]);
  return row;
}

double larger(double a, double b) { return std::isnan(a) || std::isnan(b) ? NAN : std::max(a, b); }
double smaller(double a, double b) { return -larger(-a, -b); }

double element(const op::Unary& op, const Operands& in, const Index& at) {
  using enum op::Unary::Kind;
  const double x = (*in[0])[at];
  switch (op.kind) {
    case Abs: return std::abs(x);
    case Sqrt: return std::sqrt(x);
    case Exp: return std::exp(x);
    case Log: return std::log(x);
    case Log1p: return std::log1p(x);
    case Expm1: return std::expm1(x);
    case Sin: return std::sin(x);
    case Cos: return std::cos(x);
    case Erf: return std::erf(x);
    case Floor: return std::floor(x);
    case Round: return std::nearbyint(x);
    case Tanh: return std::tanh(x);
    case Sigmoid: return 1 / (1 + std::exp(-x));
    case Softplus: return x > 100 ? x : std::log1p(std::exp(x));
    case Silu: return x / (1 + std::exp(-x));
    case Gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Mish: return x * std::tanh(std::log1p(std::exp(x)));
    case HardSilu: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case HardSigmoid: return std::clamp(op.alpha * x + 0.5, 0.0, 1.0);
    case LeakyRelu: return x < 0 ? op.alpha * x : x;
    case Elu: return x < 0 ? op.alpha * std::expm1(x) : x;
    case Clip: break;
  }
  return std::clamp<double>(x, op.alpha, op.beta);
}

double element(const op::Binary& op, const Operands& in, const Index& at) {
  using enum op::Binary::Kind;
  const double a = (*in[0])[at];
  const double b = (*in[1])[at];
  switch (op.kind) {
    case Add: return a + b;
    case Subtract: return a - b;
    case Multiply: return a * b;
    case Divide: return a / b;
    case FloorDivide: return std::floor(a / b);
    case Mod: return a - b * std::floor(a / b);
    case Power: return std::pow(a, b);
    case Atan2: return std::atan2(a, b);
    case Maximum: return larger(a, b);
    case Minimum: break;
  }
  return smaller(a, b);
}

double element(const op::Compare& op, const Operands& in, const Index& at) {
  using enum op::Compare::Kind;
  const double a = (*in[0])[at];
  const double b = (*in[1])[at];
  return (op.kind != Less && a == b) || (op.kind != Equal && a < b) ? 1 : 0;
}

double element(const op::Select&, const Operands& in, const Index& at) { return (*in[(*in[0])[at] != 0 ? 1 : 2])[at]; }

double element(const op::Cast& op, const Operands& in, const Index& at) {
  const double x = (*in[0])[at];
  if (op.dtype == DType::Bool) return x != 0 ? 1 : 0;
  return op.dtype == DType::Float32 ? x : std::trunc(x);
}

double element(const op::Broadcast&, const Operands& in, const Index& at) { return (*in[0])[at]; }

double element(const op::Transpose& op, const Operands& in, const Index& at) {
  Index source(at.size());
  for (std::size_t axis = 0; axis < at.size(); ++axis) source[op.axes[axis]] = at[axis];
  return (*in[0])[source];
}

double element(const op::Slice& op, const Operands& in, Index at) {
  for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = op.starts[axis] + at[axis] * op.steps[axis];
  return (*in[0])[at];
}

double element(const op::Gather& op, const Operands& in, Index at) {
  const auto first = at.begin() + op.axis;
  const auto last = first + std::ssize(in[1]->sizes);
  const auto index = static_cast<std::int64_t>((*in[1])[Index(first, last)]);
  at.insert(at.erase(first, last), index < 0 ? index + in[0]->sizes[op.axis] : index);
  return (*in[0])[at];
}

double element(const op::Put& op, const Operands& in, const Index& at) {
  double value = (*in[0])[at];
  forEachIndex(in[1]->sizes, [&](const Index& place) {
    Index source = at;
    source.insert(source.erase(source.begin() + op.axis), place.begin(), place.end());
    if ((*in[1])[place] == static_cast<double>(at[op.axis])) value = (*in[2])[source];
  });
  return value;
}

double element(const op::ScatterAdd& op, const Operands& in, const Index& at) {
  double total = 0;
  forEachIndex(in[1]->sizes, [&](const Index& place) {
    Index source = at;
    source.insert(source.erase(source.begin() + op.axis), place.begin(), place.end());
    if ((*in[1])[place] == static_cast<double>(at[op.axis])) total += (*in[0])[source];
  });
  return total;
}

double element(const op::Concat& op, const Operands& in, Index at) {
  auto part = in.begin();
  for (; at[op.axis] >= (*part)->sizes[op.axis]; ++part) at[op.axis] -= (*part)->sizes[op.axis];
  return (**part)[at];
}

double element(const op::Pad& op, const Operands& in, Index at) {
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    const std::int64_t size = in[0]->sizes[axis];
    std::int64_t& place = at[axis] -= op.margins[axis].before;
    while (place < 0 || place >= size) {
      if (op.mode == PadMode::Constant) return op.value;
      if (op.mode == PadMode::Replication || size == 1) {
        place = std::clamp<std::int64_t>(place, 0, size - 1);
      } else if (op.mode == PadMode::Circular) {
        place += place < 0 ? size : -size;
      } else {
        place = place < 0 ? -place : 2 * (size - 1) - place;
      }
    }
  }
  return (*in[0])[at];
}

double element(const op::Reduce& op, const Operands& in, Index at) {
  using enum op::Reduce::Kind;
  std::vector<double> values;
  forEachIndex({in[0]->sizes.begin() + op.first, in[0]->sizes.begin() + op.last}, [&](const Index& inner) {
    std::ranges::copy(inner, at.begin() + op.first);
    values.push_back((*in[0])[at]);
  });
  if (op.kind == Product) return std::accumulate(values.begin(), values.end(), 1.0, std::multiplies());
  if (op.kind == Max || op.kind == Min) {
    return std::accumulate(values.begin(), values.end(), values[0], op.kind == Max ? larger : smaller);
  }
  return std::accumulate(values.begin(), values.end(), 0.0) /
         (op.kind == Mean ? static_cast<double>(values.size()) : 1);
}

double element(const op::CumSum&, const Operands& in, const Index& at) {
  const std::vector<double> row = rowAt(*in[0], at);
  return std::accumulate(row.begin(), row.begin() + at.back() + 1, 0.0);
}

double element(const op::Sort& op, const Operands& in, const Index& at) {
  std::vector<std::pair<double, double>> row;
  for (const double value : rowAt(*in[0], at)) row.emplace_back(value, row.size());
  std::ranges::sort(row);
  return op.givesOrder ? row[at.back()].second : row[at.back()].first;
}

/// The fixtures check the other filters against Keras. They differ only in their table of weights.
double element(const op::Resize& op, const Operands& in, Index at) {
  if (op.interpolation != Interpolation::Bilinear) throw std::logic_error("the twin is bilinear");
  const auto size = static_cast<double>(in[0]->sizes[op.axis]);
  const double half = op.halfPixelCenters ? 0.5 : 0;
  const double centre = (static_cast<double>(at[op.axis]) + half) * size / static_cast<double>(op.size.value()) - half;
  double total = 0;
  for (at[op.axis] = 0; in[0]->has(at); ++at[op.axis]) {
    total += (*in[0])[at] *
             std::max(0.0, 1 - std::abs(static_cast<double>(at[op.axis]) - std::clamp(centre, 0.0, size - 1)));
  }
  return total;
}

double element(const op::MatMul&, const Operands& in, const Index& at) {
  Index left = at;
  Index right = at;
  double total = 0;
  for (std::int64_t depth = 0; depth < in[0]->sizes.back(); ++depth) {
    left.back() = right[at.size() - 2] = depth;
    total += (*in[0])[left] * (*in[1])[right];
  }
  return total;
}

/// Visits each tap of the window for output `at` that is not padding, with its place in the input.
void forEachTap(const op::Window& window, const Array& x, const Index& at,
                const std::function<void(Index, Index)>& visit) {
  Index sizes;
  for (const op::WindowAxis& along : window) sizes.push_back(along.size);
  forEachIndex(sizes, [&](const Index& tap) {
    Index source = at;
    source.back() = 0;
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
      source[axis + 1] =
          at[axis + 1] * window[axis].stride + tap[axis] * window[axis].dilation - window[axis].padding.before;
    }
    if (x.has(source)) visit(tap, source);
  });
}

double element(const op::Conv& op, const Operands& in, const Index& at) {
  const Array& kernel = *in[1];
  const std::int64_t groupChannels = kernel.sizes[op.window.size()];
  const std::int64_t group = at.back() / (kernel.sizes.back() / (in[0]->sizes.back() / groupChannels));
  double total = 0;
  forEachTap(op.window, *in[0], at, [&](Index tap, Index source) {
    tap.insert(tap.end(), {0, at.back()});
    for (std::int64_t& channel = tap[op.window.size()]; channel < groupChannels; ++channel) {
      source.back() = group * groupChannels + channel;
      total += (*in[0])[source] * kernel[tap];
    }
  });
  return total;
}

double element(const op::ConvTranspose& op, const Operands& in, const Index& at) {
  Index sizes = in[1]->sizes;
  sizes[op.window.size()] = 1;
  double total = 0;
  forEachIndex(sizes, [&](Index tap) {
    Index source = at;
    source.back() = tap.back();
    for (std::size_t axis = 0; axis < op.window.size(); ++axis) {
      const std::int64_t spread = at[axis + 1] + op.window[axis].padding.before - tap[axis] * op.window[axis].dilation;
      source[axis + 1] = spread % op.window[axis].stride == 0 ? spread / op.window[axis].stride : -1;
    }
    tap[op.window.size()] = at.back();
    if (in[0]->has(source)) total += (*in[0])[source] * (*in[1])[tap];
  });
  return total;
}

double element(const op::KernelGradient& op, const Operands& in, const Index& at) {
  const std::size_t rank = op.window.size();
  const std::int64_t groups = in[0]->sizes.back() / op.groupChannels;
  Index pixels = in[1]->sizes;
  pixels.back() = 1;
  double total = 0;
  forEachIndex(pixels, [&](Index pixel) {
    Index source = pixel;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const op::WindowAxis& along = op.window[axis];
      source[axis + 1] = pixel[axis + 1] * along.stride + at[axis] * along.dilation - along.padding.before;
    }
    source.back() = at.back() / (in[1]->sizes.back() / groups) * op.groupChannels + at[rank];
    pixel.back() = at.back();
    if (in[0]->has(source)) total += (*in[0])[source] * (*in[1])[pixel];
  });
  return total;
}

double element(const op::Pool& op, const Operands& in, const Index& at) {
  std::vector<double> values;
  forEachTap(op.window, *in[0], at, [&](const Index&, Index source) {
    source.back() = at.back();
    values.push_back((*in[0])[source]);
  });
  if (op.kind == op::Pool::Kind::Max) return std::accumulate(values.begin(), values.end(), values[0], larger);
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

Array toArray(const Tensor& tensor) {
  Array array{sizesOf(tensor.shape())};
  detail::visitNumeric(tensor.dtype(), [&]<class T>(T) {
    for (const T value : tensor.values<T>()) array.values.push_back(static_cast<double>(value));
  });
  return array;
}

double element(const op::MaxPoolGradient& pool, const Operands& operands, const Index& at) {
  const Array& input = *operands[0];
  Index sizes;
  for (const op::WindowAxis& along : pool.window) sizes.push_back(along.size);
  double total = 0;
  forEachIndex(operands[2]->sizes, [&](const Index& pooled) {
    if (pooled.front() != at.front() || pooled.back() != at.back()) return;
    Index winner;
    forEachIndex(sizes, [&](const Index& tap) {
      Index place = pooled;
      for (std::size_t axis = 0; axis < tap.size(); ++axis) {
        place[axis + 1] = pooled[axis + 1] * pool.window[axis].stride + tap[axis] - pool.window[axis].padding.before;
      }
      if (input.has(place) && (winner.empty() || input[place] > input[winner])) winner = place;
    });
    if (winner == at) total += (*operands[2])[pooled];
  });
  return total;
}

Tensor toTensor(const Array& array, const TensorType& type) {
  return detail::visitNumeric(type.dtype, [&]<class T>(T) {
    std::vector<T> values;
    values.reserve(array.values.size());
    for (const double value : array.values) values.push_back(static_cast<T>(value));
    return Tensor::of(type.shape, values);
  });
}

}  // namespace

Tensors runTwins(const detail::Graph& graph, const Tensors& inputs) {
  std::vector<Array> results(graph.size());
  auto nextInput = inputs.begin();
  for (detail::NodeId id = 0; id < graph.size(); ++id) {
    Operands operands;
    for (const detail::NodeId operand : graph[id].operands) operands.push_back(&results[operand]);
    Array& result = results[id] = {sizesOf(graph[id].type.shape)};
    std::visit(
        [&]<class Kind>(const Kind& kind) {
          if constexpr (std::same_as<Kind, op::Input>) {
            result = toArray(*nextInput++);
          } else if constexpr (std::same_as<Kind, op::Constant>) {
            result = toArray(kind.value);
          } else if constexpr (std::same_as<Kind, op::Reshape>) {
            result.values = operands[0]->values;
          } else if constexpr (detail::isAnyOf<Kind, op::Random, op::Scan, op::Result, op::Text, op::Hash,
                                               op::SumAcross>) {
            throw std::logic_error("these are tested by their distribution, against a plain loop, or against Keras");
          } else if constexpr (detail::Composite<Kind> || std::same_as<Kind, op::Native>) {
            throw std::logic_error("their twins are the ops that define them, or that they replace");
          } else {
            forEachIndex(result.sizes, [&](const Index& at) { result.values.push_back(element(kind, operands, at)); });
          }
        },
        graph[id].op);
  }
  Tensors outputs;
  for (const detail::NodeId output : graph.outputs()) outputs.push_back(toTensor(results[output], graph[output].type));
  return outputs;
}

}  // namespace lamina::test
