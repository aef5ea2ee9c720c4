// Convolutions, pools, resizing and normalization.
#include "core/normalization.hpp"
#include "import/tensorflow/machine.hpp"

namespace lamina::detail::tf {
namespace {

/// From a list with `each` numbers for every axis, those of the spatial axes.
std::vector<int> spatialPart(const Operands& in, std::string_view name, int usual = 1, int each = 1) {
  const int rank = in[in.node->op.find("Backprop") != std::string::npos ? 2 : 0].rank();
  std::vector<int> all = in.get(name, std::vector<int>());
  if (all.empty()) all.assign(static_cast<std::size_t>(rank) * each, usual);
  if (rank < 3 || std::ssize(all) != rank * each) fail<ShapeError>("its {} do not fit an input of rank {}", name, rank);
  const int before = in.dataFormat() == DataFormat::ChannelsFirst ? 2 * each : each;
  const std::vector<int> spatial(all.begin() + before, all.begin() + before + (rank - 2) * each);
  if (std::ranges::count(all, usual) - std::ranges::count(spatial, usual) != 2 * each)
    fail<ValueError>("lamina supports {} only on the spatial axes", name);
  return spatial;
}

Padding paddingOf(const Operands& in) {
  const std::string name = in.text("padding");
  return name == "SAME" ? Padding::Same : name == "EXPLICIT" ? Padding::Explicit : Padding::Valid;
}

ConvOpOptions convolutionOptions(const Operands& in) {
  ConvOpOptions options{spatialPart(in, "strides"), paddingOf(in), in.dataFormat(), spatialPart(in, "dilations")};
  if (options.padding != Padding::Explicit) return options;
  const std::vector<int> amounts = spatialPart(in, "explicit_paddings", 0, 2);
  std::vector<Margin> margins;
  for (std::size_t index = 0; index < amounts.size(); index += 2)
    margins.push_back({amounts[index], amounts[index + 1]});
  options.explicitPadding = margins;
  return options;
}

Tensor convolve(const Operands& in) { return ops::conv(in[0], in[1], convolutionOptions(in)); }
Tensor convolveDepthwise(const Operands& in) { return ops::depthwiseConv(in[0], in[1], convolutionOptions(in)); }

Tensor convolveBackwards(const Operands& in) {
  return ops::conv2dBackpropInput(
      in.shape(0), in[1], in[2],
      {in.get<std::vector<int>>("strides"), paddingOf(in), in.get<std::vector<int>>("explicit_paddings", {}),
       in.dataFormat(), in.get("dilations", std::vector{1, 1, 1, 1})});
}

/// All that the kernel reaches, cut or padded to the shape that is asked for.
Tensor convolveVolumeBackwards(const Operands& in) {
  const Shape wanted = in.shape(0);
  const Tensor whole = ops::convTranspose(in[2], in[1],
                                          {.strides = spatialPart(in, "strides"),
                                           .outputPadding = 0,
                                           .dataFormat = in.dataFormat(),
                                           .dilationRate = spatialPart(in, "dilations")});
  std::vector<Range> kept;
  std::vector<int> lacking;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const std::int64_t surplus = (whole.shape()[axis] - wanted[axis]).value();
    kept.push_back({surplus > 0 ? surplus / 2 : 0, surplus > 0 ? std::optional(surplus / 2 - surplus) : std::nullopt});
    lacking.push_back(ConfigValue(std::max<std::int64_t>(-surplus, 0)).as<int>());
  }
  return ops::pad(ops::slice(whole, kept), {}, lacking);
}

/// A vector as it broadcasts along the channels of x.
Tensor alongChannels(const Operands& in, Tensor vector, int rank) {
  while (in.dataFormat() == DataFormat::ChannelsFirst && vector.rank() < rank - 1) vector = ops::expandDims(vector, -1);
  return vector;
}

Tensor addBias(const Operands& in) { return in[0] + alongChannels(in, in[1], in[0].rank()); }

/// With `is_training`, which is the default, it is also how Keras 2 normalizes a layer.
Tensors normalizeBatch(const Operands& in) {
  const Tensor x = in[0];
  const auto vector = [&](std::size_t index) { return alongChannels(in, in[index], x.rank()); };
  const float epsilon = in.get("epsilon", 1e-4F);
  if (!in.get("is_training", true)) {
    const Tensor scale = vector(1) * ops::rsqrt(vector(4) + epsilon);
    return {x * scale + (vector(2) - vector(3) * scale), in[3], in[4]};
  }
  const int channelAxis = x.shape().resolveAxis(in.dataFormat() == DataFormat::ChannelsFirst ? 1 : -1);
  std::vector<int> axes{0};
  for (int axis = 1; axis < x.rank(); ++axis) {
    if (axis != channelAxis) axes.push_back(axis);
  }
  const auto [y, mean, variance] =
      normalize(x, {.axes = axes, .epsilon = epsilon, .scale = vector(1), .shift = vector(2)});
  const std::int64_t count = x.shape().with(channelAxis, 1).elementCount();
  const float share = in.get("exponential_avg_factor", 1.0F);
  const auto averaged = [&](const Tensor& fresh, std::size_t old) {
    return share == 1 ? ops::reshape(fresh, {-1}) : ops::reshape(fresh, {-1}) * share + in[old] * (1 - share);
  };
  return {y, averaged(mean, 3), averaged(variance * count / std::max<std::int64_t>(count - 1, 1), 4)};
}

/// A product with the ops that Grappler and TensorFlow.js fuse into it. Their operands follow its own.
Rule fusedWith(std::string_view product) {
  return [product](const Operands& in) {
    Tensor x = applyOp(in, product, {in[0], in[1]}, in.node->attributes);
    std::size_t next = 2;
    for (const std::string& op : in.get<std::vector<std::string>>("fused_ops", {})) {
      static const std::map<std::string_view, int> operandCounts{
          {"BiasAdd", 1}, {"Add", 1}, {"Prelu", 1},     {"FusedBatchNorm", 4}, {"Relu", 0},
          {"Relu6", 0},   {"Elu", 0}, {"LeakyRelu", 0}, {"Sigmoid", 0},        {"Tanh", 0}};
      if (!operandCounts.contains(op)) fail<ValueError>("lamina lacks the fused op {}", quote(op));
      Values inputs(1, x);
      while (std::ssize(inputs) <= operandCounts.at(op)) inputs.emplace_back(in[next++]);
      x = applyOp(in, op, inputs,
                  {{"data_format", in.text("data_format")},
                   {"alpha", in.get("leakyrelu_alpha", 0.2F)},
                   {"epsilon", in.get("epsilon", 1e-4F)},
                   {"is_training", false}});
    }
    return x;
  };
}

Rule pooling(Tensor (*pool)(const Tensor&, const Sizes&, const PoolOpOptions&)) {
  return [pool](const Operands& in) {
    return pool(in[0], spatialPart(in, "ksize"), {spatialPart(in, "strides"), paddingOf(in), in.dataFormat()});
  };
}

Tensor extractPatches(const Operands& in) {
  return ops::extractPatches(in[0], spatialPart(in, "ksizes"),
                             {spatialPart(in, "strides"), spatialPart(in, "rates"), paddingOf(in)});
}

/// The first and the last pixels keep their places.
Tensor resizeBetweenCorners(Tensor x, const Shape& sizes, Interpolation interpolation) {
  for (int axis = 1; const Dim size : sizes) {
    const std::int64_t last = x.shape()[axis].value() - 1;
    const Tensor places = ops::arange(size) * (Operand(last) / Operand(std::max<std::int64_t>(size.value() - 1, 1)));
    const auto pixelsAt = [&](const Tensor& whole) {
      return ops::moveAxis(ops::take(x, ops::minimum(ops::cast(whole, DType::Int32), last), axis), axis, -1);
    };
    const Tensor mixed =
        interpolation == Interpolation::Nearest
            ? pixelsAt(places + 0.5F)
            : pixelsAt(places) + (pixelsAt(places + 1) - pixelsAt(places)) * (places - ops::floor(places));
    x = ops::moveAxis(mixed, -1, axis++);
  }
  return x;
}

Rule resizing(Interpolation interpolation) {
  return [interpolation](const Operands& in) {
    const bool hasCentres = in.get("half_pixel_centers", false);
    if (interpolation == Interpolation::Bicubic && !hasCentres)
      throw ValueError("lamina lacks the cubic of TensorFlow 1");
    const Tensor x = in.machine->anchored(in[0]);
    const Tensor resized =
        in.get("align_corners", false)
            ? resizeBetweenCorners(x, in.shape(1), interpolation)
            : ops::resize(x, in.shape(1), {.interpolation = interpolation, .halfPixelCenters = hasCentres});
    return ops::cast(resized, interpolation == Interpolation::Nearest ? x.dtype() : DType::Float32);
  };
}

/// Each element is divided by a power of the sum of the squares in the channels around it.
Tensor normalizeLocally(const Operands& in) {
  const Tensor x = in[0];
  const Dim channels = x.shape().back();
  const Tensor places = in.machine->anchored(ops::arange(channels));
  const Tensor isNear = ops::lessEqual(ops::abs(ops::expandDims(places, -1) - places), in.get("depth_radius", 5));
  const Tensor sums = ops::matmul(ops::square(x), ops::cast(isNear, DType::Float32));
  return x * ops::power(in.get("bias", 1.0F) + in.get("alpha", 1.0F) * sums, -in.get("beta", 0.5F));
}

}  // namespace

Rules windowRules() {
  return {
      {"Conv2D", convolve},
      {"Conv3D", convolve},
      {"DepthwiseConv2dNative", convolveDepthwise},
      {"Conv2DBackpropInput", convolveBackwards},
      {"Conv3DBackpropInputV2", convolveVolumeBackwards},
      {"BiasAdd", addBias},
      {"FusedBatchNorm", normalizeBatch},
      {"FusedBatchNormV2", normalizeBatch},
      {"FusedBatchNormV3", normalizeBatch},
      {"LRN", normalizeLocally},
      {"_FusedConv2D", fusedWith("Conv2D")},
      {"_FusedMatMul", fusedWith("MatMul")},
      {"_FusedDepthwiseConv2dNative", fusedWith("DepthwiseConv2dNative")},
      {"FusedDepthwiseConv2dNative", fusedWith("DepthwiseConv2dNative")},
      {"MaxPool", pooling(ops::maxPool)},
      {"MaxPool3D", pooling(ops::maxPool)},
      {"AvgPool", pooling(ops::averagePool)},
      {"AvgPool3D", pooling(ops::averagePool)},
      {"ExtractImagePatches", extractPatches},
      {"ResizeBilinear", resizing(Interpolation::Bilinear)},
      {"ResizeNearestNeighbor", resizing(Interpolation::Nearest)},
      {"ResizeBicubic", resizing(Interpolation::Bicubic)},
  };
}

}  // namespace lamina::detail::tf
