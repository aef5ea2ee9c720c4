#include "core/ctc.hpp"
#include "import/python/operations.hpp"
#include "layers/tensor_config.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

namespace lamina::detail::python {
namespace {

std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

Shape shapeFrom(const Given& given, std::string_view name = "shape") {
  const ConfigValue sizes = given.plain(name);
  return sizes.isList() ? sizes.as<Shape>() : Shape{sizes.as<Dim>()};
}

Tensor typed(const Tensor& x, const Given& given) {
  return given["dtype"].isNone() ? x : castByName(x, given.get<std::string>("dtype"));
}

Tensors constant(const Given& given) {
  const Tensor value = typed(given.tensor("value"), given);
  if (given["shape"].isNone()) return {value};
  if (value.shape().product() != 1) return {ops::reshape(value, shapeFrom(given))};
  return runKind("BroadcastTo", {{"x", ops::reshape(value, {})}, {"shape", given["shape"]}});
}

Tensors range(const Given& given) {
  const bool hasStart = !given["stop"].isNone();
  const double start = hasStart ? given.get<double>("start") : 0;
  const double step = given.get("step", 1.0);
  const double count = std::max(std::ceil((given.get<double>(hasStart ? "stop" : "start") - start) / step), 0.0);
  if (!(count < 1e9)) throw ValueError("its range has no end");
  checkConstantSize({static_cast<std::int64_t>(count)});
  Tensor numbers = ops::arange(static_cast<std::int64_t>(count));
  if (!given["step"].isNone()) numbers = numbers * given.tensor("step");
  if (hasStart) numbers = numbers + given.tensor("start");
  return {typed(given.tensor(hasStart ? "stop" : "start").dtype() == DType::Float32 ? numbers * 1.0F : numbers, given)};
}

Tensors normalNoise(const Given& given) {
  checkConstantSize(shapeFrom(given));
  return {ops::randomNormal(shapeFrom(given)) * given.tensor("stddev") + given.tensor("mean")};
}

Tensors uniformNoise(const Given& given) {
  if (!given.get<std::string>("dtype", "float32").starts_with("float"))
    throw ValueError("lamina draws only floats here");
  checkConstantSize(shapeFrom(given));
  return {ops::randomUniform(shapeFrom(given), given.get("minval", 0.0F), given.get("maxval", 1.0F))};
}

/// The last class is the blank.
Tensors ctcBatchCost(const Given& given) {
  const Tensor chances = given.tensor("y_pred");
  const auto counts = [&](std::string_view name) {
    return ops::reshape(ops::cast(given.tensor(name), DType::Int32), {chances.shape()[0], 1});
  };
  const Transcription wanted{ops::cast(given.tensor("y_true"), DType::Int32), counts("label_length"),
                             chances.shape()[2].value() - 1, counts("input_length")};
  return {ops::expandDims(ctcCost(wanted, ops::log(chances + 1e-7F)), 1)};
}

Tensors clip(const Given& given) {
  Tensor x = given.tensor();
  if (!given["high"].isNone()) x = ops::minimum(x, given.tensor("high"));
  return {given["low"].isNone() ? x : ops::maximum(x, given.tensor("low"))};
}

Tensors rectify(const Given& given) {
  const Tensor x = given.tensor();
  const float threshold = given.get("threshold", 0.0F);
  const float slope = given.get("alpha", 0.0F);
  Tensor y = threshold == 0 ? ops::relu(x) : ops::threshold(x, threshold, 0);
  if (!given["max_value"].isNone()) y = ops::clip(y, 0, given.get<float>("max_value"));
  return {slope == 0 ? y : y - slope * ops::relu(threshold - x)};
}

Tensors meanOfFloats(const Given& given) {
  if (given.tensor().dtype() != DType::Float32)
    throw ValueError("lamina does not support TensorFlow's mean of integers, which truncates");
  return runKind("Mean", given.all());
}

/// TensorFlow bounds the square of the length.
Tensors normalizeL2(const Given& given) {
  return runKind("Normalize",
                 given.with({{"axis", given["axis"]}, {"epsilon", std::sqrt(given.get("epsilon", 1e-12))}}));
}

Tensors norm(const Given& given) {
  return runKind("Norm", given.plain("ord") == "euclidean" ? given.with({{"ord", {}}}) : given.all());
}

Tensors matmul(const Given& given) {
  const auto operand = [&](const std::string& side) {
    return given.get("transpose_" + side, false) ? ops::moveAxis(given.tensor(side), -1, -2) : given.tensor(side);
  };
  return runKind("Matmul", {{"x1", operand("a")}, {"x2", operand("b")}});
}

Tensors batchDot(const Given& given) {
  const Tensor x = given.tensor();
  const Tensor y = given.tensor("y");
  const ConfigValue axes = given.plain("axes");
  const std::vector<int> pair = axes.isNull()   ? std::vector{-1, y.rank() == 2 ? -1 : -2}
                                : axes.isList() ? axes.as<std::vector<int>>()
                                                : std::vector(2, axes.as<int>());
  if (pair.size() != 2 || x.shape().resolveAxis(pair[0]) == 0 || y.shape().resolveAxis(pair[1]) == 0)
    throw ValueError("its axes are two, and not the batch");
  if (given.conventions.isOnTensorFlow1 && std::max(x.rank(), y.rank()) > 3) {
    throw ValueError("above rank 3, its result differs between the releases of Keras that could have saved this");
  }
  const Tensor left = ops::moveAxis(x, pair[0], -1);
  const Tensor right = ops::moveAxis(y, pair[1], 1);
  const Shape kept = left.shape().slice(1, -1) + right.shape().slice(2);
  const Tensor product =
      ops::matmul(ops::reshape(left, {x.shape()[0], left.shape().slice(1, -1).product(), left.shape().back()}),
                  ops::reshape(right, right.shape().slice(0, 2) + Shape{right.shape().slice(2).product()}));
  return {ops::reshape(product, Shape{x.shape()[0]} + (kept.rank() == 0 ? Shape{1} : kept))};
}

/// TensorFlow 1's `where` aligns the condition with the first axes.
Tensors chooseByRows(const Given& given) {
  Tensor condition = given.tensor("condition");
  while (condition.rank() < given.tensor("x1").rank()) condition = ops::expandDims(condition, -1);
  return runKind("Where", given.with({{"condition", condition}}));
}

Tensors choose(const Given& given) {
  return given.conventions.isOnTensorFlow1 ? chooseByRows(given) : runKind("Where", given.all());
}

/// Keras leaves a vector of conditions to `tf.where`.
Tensors switchBy(const Given& given) {
  return given.tensor("condition").rank() == 1 ? choose(given) : chooseByRows(given);
}

Tensors splitBySizes(const Given& given) {
  const ConfigValue sizes = given.plain("sizes");
  const Tensor x = given.tensor();
  const int axis = given.get("axis", 0);
  if (!sizes.isList()) return runKind("Split", {{"x", x}, {"indices_or_sections", sizes.as<int>()}, {"axis", axis}});
  Dim rest = x.shape()[axis];
  for (const Dim size : sizes.as<std::vector<Dim>>()) rest = size == -1 ? rest : rest - size;
  Tensors parts;
  Dim start = 0;
  for (const Dim size : sizes.as<std::vector<Dim>>()) {
    const Dim stop = start + (size == -1 ? rest : size);
    parts.push_back(ops::sliceAxis(x, axis, {std::exchange(start, stop).value(), stop.value()}));
  }
  if (start != x.shape()[axis]) fail<ShapeError>("its sizes do not add up to axis {} of {}", axis, x.shape());
  return parts;
}

Tensors stridedSlice(const Given& given) {
  const auto begins = given.get<std::vector<std::int64_t>>("begin");
  const auto ends = given.get<std::vector<std::int64_t>>("end");
  const auto strides = given.get("strides", std::vector<std::int64_t>(begins.size(), 1));
  if (ends.size() != begins.size() || strides.size() != begins.size()) throw ValueError("its bounds differ in length");
  std::vector<Range> ranges;
  for (std::size_t axis = 0; axis < begins.size(); ++axis) ranges.push_back({begins[axis], ends[axis], strides[axis]});
  return {ops::slice(given.tensor(), ranges)};
}

Tensors pad(const Given& given) {
  return runKind("Pad", given.with({{"mode", lowered(given.get<std::string>("mode", "constant"))}}));
}

Tensor resizeBy(const Tensor& images, const Shape& size, ResizeOpOptions options) {
  if (images.rank() == 3) return ops::squeeze(resizeBy(ops::expandDims(images, 0), size, options), 0);
  if (images.hasValues()) checkConstantSize(images.shape().with(1, size[0]).with(2, size[1]));
  const Tensor resized = ops::resize(images, size, options);
  return options.interpolation == Interpolation::Nearest ? ops::cast(resized, images.dtype()) : resized;
}

Interpolation methodOf(const Given& given) {
  const ConfigValue method = given.plain("method");
  if (method.isInteger() && (method == 0 || method == 1))
    return method == 0 ? Interpolation::Bilinear : Interpolation::Nearest;
  return parseInterpolation(given.get<std::string>("method", "bilinear"));
}

Tensors resizeFromCorners(const Given& given) {
  if (given.get("align_corners", false)) throw ValueError("lamina does not support align_corners");
  return {resizeBy(given.tensor("images"), shapeFrom(given, "size"),
                   {.interpolation = methodOf(given), .halfPixelCenters = given.get("half_pixel_centers", false)})};
}

Tensors resize(const Given& given) {
  if (given.get("preserve_aspect_ratio", false)) throw ValueError("lamina does not support preserve_aspect_ratio");
  return {resizeBy(given.tensor("images"), shapeFrom(given, "size"),
                   {.interpolation = methodOf(given),
                    .halfPixelCenters = !given.conventions.isOnTensorFlow1,
                    .antialias = given.get("antialias", false)})};
}

Tensors resizeByFactors(const Given& given) {
  const auto format = given.get<std::string>("data_format");
  const int channels = format == "th" || format == "channels_first" ? 1 : -1;
  const Tensor x = ops::moveAxis(given.tensor(), channels, -1);
  const Shape size{x.shape()[1] * given.get<Dim>("height_factor"), x.shape()[2] * given.get<Dim>("width_factor")};
  const Interpolation method = parseInterpolation(given.get<std::string>("interpolation", "nearest"));
  return {ops::moveAxis(
      resizeBy(x, size, {.interpolation = method, .halfPixelCenters = !given.conventions.isStandalone}), -1, channels)};
}

/// The sum over each channel's neighbours is a product with a band of ones.
Tensors normalizeResponses(const Given& given) {
  const Tensor x = given.tensor();
  checkConstantSize({x.shape().back(), x.shape().back()});
  const Tensor channels = ops::arange(x.shape().back());
  const Tensor band = ops::lessEqual(ops::abs(ops::expandDims(channels, -1) - channels), given.get("depth_radius", 5));
  return {x / ops::power(given.get("bias", 1.0F) + given.get("alpha", 1.0F) * ops::matmul(ops::square(x), band),
                         given.get("beta", 0.5F))};
}

}  // namespace

std::vector<Routine> composedRoutines() {
  const NamedArguments zeros{{"value", 0.0}};
  const NamedArguments ones{{"value", 1.0}};
  const NamedArguments standard{{"mean", 0.0}, {"stddev", 1.0}};
  constexpr std::string_view oldResize = "images size align_corners _ half_pixel_centers";
  return {
      {"tf.constant", "value dtype shape", constant},
      {"K.constant", "value dtype shape", constant, {{"dtype", "float32"}}},
      {"K.zeros tf.zeros ops.zeros np.zeros", "shape dtype", constant, zeros},
      {"K.ones tf.ones ops.ones np.ones", "shape dtype", constant, ones},
      {"tf.fill ops.full np.full", "shape|dims value|fill_value dtype", constant},
      {"K.arange tf.range ops.arange np.arange", "start stop|limit step|delta dtype", range},
      {"K.random_normal tf.random_normal tf.random.normal keras.random.normal", "shape mean stddev|std dtype seed",
       normalNoise, standard},
      {"K.random_uniform tf.random_uniform tf.random.uniform keras.random.uniform",
       "shape minval|low maxval|high dtype seed", uniformNoise},
      {"K.sqrt", "x", +[](const Given& given) { return Tensors{ops::sqrt(ops::relu(given.tensor()))}; }},
      {"K.hard_sigmoid", "x", +[](const Given& given) { return Tensors{ops::hardSigmoid(given.tensor(), 0.2F)}; }},
      {"K.clip", "x low|min_value high|max_value", clip},
      {"K.relu activations.relu", "x alpha|negative_slope max_value threshold", rectify},
      {"tf.reduce_mean", "x|input_tensor axis|reduction_indices keepdims|keep_dims", meanOfFloats},
      {"K.l2_normalize tf.l2_normalize", "x axis|dim epsilon", normalizeL2},
      {"tf.norm", "x|tensor ord axis keepdims|keep_dims", norm},
      {"tf.lrn tf.local_response_normalization", "x|input depth_radius bias alpha beta", normalizeResponses},
      {"tf.matmul", "a b transpose_a transpose_b", matmul},
      {"K.ctc_batch_cost", "y_true y_pred input_length label_length", ctcBatchCost},
      {"K.batch_dot", "x y axes", batchDot},
      {"K.switch", "condition x1|then_expression x2|else_expression", switchBy},
      {"tf1.where", "condition x1|x x2|y", chooseByRows},
      {"tf.where", "condition x1|x x2|y", choose},
      {"K.batch_flatten", "x",
       +[](const Given& given) {
         const Tensor x = given.tensor();
         return Tensors{ops::reshape(x, {x.shape()[0], x.shape().slice(1).product()})};
       }},
      {"K.repeat", "x n",
       +[](const Given& given) {
         return runKind("Repeat", {{"x", ops::expandDims(given.tensor(), 1)}, {"repeats", given["n"]}, {"axis", 1}});
       }},
      {"tf.split", "x|value sizes|num_or_size_splits axis", splitBySizes},
      {"tf.strided_slice", "x|input_ begin end strides", stridedSlice},
      {"tf.pad", "x|tensor pad_width|paddings mode constant_values", pad},
      {"tf.image.resize", "images size method preserve_aspect_ratio antialias", resize},
      {"tf.image.resize_images tf1.image.resize", "images size method align_corners", resizeFromCorners},
      {"tf.image.resize_bilinear", oldResize, resizeFromCorners},
      {"tf.image.resize_nearest_neighbor", oldResize, resizeFromCorners, {{"method", "nearest"}}},
      {"K.resize_images", "x|X height_factor width_factor data_format|dim_ordering interpolation", resizeByFactors},
  };
}

}  // namespace lamina::detail::python
