// Configs in the forms of older releases, and configs that are wrong.
#include "core/fail.hpp"
#include "io/json.hpp"
#include "support/support.hpp"

#include <cmath>

namespace lamina::test {
namespace {

/// A Keras 2 Sequential model of one layer, named "it", in the form of 2.2.2 and earlier.
std::string oneLayer(std::string_view className, std::string_view options, std::string_view version = "2.2.2") {
  return fmt::format(R"({{"class_name": "Sequential", "keras_version": "{}", "config": [{{"class_name": "{}", "config":
      {{"name": "it", "batch_input_shape": [null, 1, 2, 1], {}}}}}]}})",
                     version, className, options);
}

/// A functional model from the input "x" to the layer "out", of layers that add their inputs.
std::string graph(const std::vector<std::pair<std::string, std::string>>& calls, std::string_view version = "2.4.0") {
  std::string layers =
      R"({"class_name": "InputLayer", "name": "x", "config": {"name": "x", "batch_input_shape": [null, 1]}})";
  for (const auto& [name, nodes] : calls) {
    layers += fmt::format(
        R"(, {{"class_name": "Add", "name": "{0}", "config": {{"name": "{0}", "trainable": true}}, "inbound_nodes": {1}}})",
        name, nodes);
  }
  return fmt::format(R"({{"class_name": "Model", "keras_version": "{}", "config": {{"layers": [{}],
      "input_layers": [["x", 0, 0]], "output_layers": [["out", 0, 0]]}}}})",
                     version, layers);
}

std::vector<float> run(const std::string& json) {
  return modelFromJson(json).predict(Tensor({1, 1, 2, 1}, {0, 1})).toVector();
}

struct Shift : LayerOf<Shift> {
  explicit Shift(float by) : amount(by) {}
  static Shift fromConfig(const Config& config) { return Shift(config.get<float>("amount")); }
  std::string className() const override { return "Shift"; }
  Config config() const override { return {{"amount", amount}}; }
  Tensors forward(const Tensors& inputs, Context&) const override { return {inputs[0] + amount}; }

  float amount;
};

TEST_CASE("the release that wrote a config decides what its words mean") {
  CHECK(run(oneLayer("Activation", R"("activation": "hard_sigmoid")"))[1] == doctest::Approx(0.7));
  CHECK(run(oneLayer("Activation", R"("activation": "hard_sigmoid")", "3.0.5"))[1] == doctest::Approx(2.0 / 3));

  constexpr std::string_view bilinear = R"("size": [1, 2], "interpolation": "bilinear")";
  const std::vector<float> atCorners{0, 0.5F, 1, 1};
  CHECK(run(oneLayer("UpSampling2D", bilinear, "2.2.4")) == atCorners);
  CHECK(run(modelToJson(modelFromJson(oneLayer("UpSampling2D", bilinear, "2.3.1")))) == atCorners);
  CHECK(run(oneLayer("UpSampling2D", bilinear, "2.3.0-tf")) == std::vector<float>{0, 0.25F, 0.75F, 1});
  CHECK_REFUSES(FormatError, "Keras '0.3.3'", run(oneLayer("Flatten", R"("trainable": true)", "0.3.3")));
  CHECK_REFUSES(FormatError, "Keras '4.0.0'", run(oneLayer("Flatten", R"("trainable": true)", "4.0.0")));
}

TEST_CASE("Keras 2 freezes all inside a frozen model") {
  const Model model = modelFromJson(R"({"class_name": "Sequential", "keras_version": "2.4.0", "config": {"layers": [
      {"class_name": "Sequential", "config": {"name": "base", "trainable": false, "layers": [
        {"class_name": "Dense", "config": {"name": "a", "trainable": true, "units": 1, "batch_input_shape": [null, 1]}}
      ]}}]}})");
  CHECK(model.trainableParamCount() == 0);
}

TEST_CASE("tagged values are unwrapped, and Python's own numbers are read") {
  CHECK(run(oneLayer("ReLU",
                     R"("max_value": {"class_name": "__numpy__", "config": {"value": 0.5, "dtype": "float32"}})"))[1] ==
        0.5F);
  CHECK(run(oneLayer("ZeroPadding2D", R"("padding": {"class_name": "__tuple__", "items": [0, [1, 0]]})")) ==
        std::vector<float>{0, 0, 1});
  CHECK(run(oneLayer("ReLU", R"("max_value": Infinity)"))[1] == 1);

  const std::string json = R"([NaN, -Infinity, "NaN \" Infinity", 1e-07, {"a": null}])";
  CHECK(std::isnan(detail::parseJson(json).list()[0].as<double>()));
  CHECK(detail::writeJson(detail::parseJson(json)) == json);
}

TEST_CASE("an input that the file does not name has the same name at each load") {
  const std::string json = oneLayer("Flatten", R"("trainable": true)");
  for (int load = 0; load < 2; ++load) CHECK(modelFromJson(json).inputNames() == std::vector<std::string>{"it_input"});
}

TEST_CASE("an option that lamina does not know is an error, unless it is off or the caller opts out") {
  const std::string json = oneLayer("Flatten", R"("sharpness": 2)");
  CHECK_REFUSES(FormatError, "layer 'it' (Flatten): lamina does not support its option 'sharpness'",
                modelFromJson(json));
  CHECK(modelFromJson(json, {.ignoreUnknownOptions = true}).outputShape() == Shape{None, 2});
  CHECK(run(oneLayer("Flatten", R"("sharpness": null, "blurred": false)")).size() == 2);
  CHECK_REFUSES(FormatError, "'groups'", run(oneLayer("DepthwiseConv2D", R"("kernel_size": 1, "groups": 2)")));
  CHECK_REFUSES(FormatError, "quantized", run(oneLayer("Dense", R"("units": 1, "dtype": "float8_from_float32")")));
}

TEST_CASE("a bad option is named with its layer") {
  CHECK_REFUSES(FormatError, "layer 'it' (Dense): 'units' is missing", run(oneLayer("Dense", R"("use_bias": true)")));
  CHECK_REFUSES(FormatError, "units: expected an integer, but got 'ten'", run(oneLayer("Dense", R"("units": "ten")")));
  CHECK_REFUSES(FormatError, "channels_last", run(oneLayer("Flatten", R"("data_format": "NHWC")")));
  CHECK_REFUSES(FormatError, "negative", run(oneLayer("ZeroPadding2D", R"("padding": [[0, -1], 0])")));
  CHECK_REFUSES(FormatError, "'it' (Conv2D): a window of 2",
                run(oneLayer("Conv2D", R"("filters": 1, "kernel_size": 2)")));
}

TEST_CASE("an initializer that only Python could find matters only if it is used") {
  const Model model = modelFromJson(oneLayer("Dense", R"("units": 1, "kernel_initializer": "<lambda>")"));
  CHECK_REFUSES(ValueError, "<lambda>", model.weights());
  CHECK(modelToJson(model).find("lambda") == std::string::npos);
}

TEST_CASE("custom layers come from the options, and the others are listed together") {
  const LoadOptions options{.customLayers = {customLayer<Shift>("Shift")}};
  const Model model = modelFromJson(oneLayer("Mine>Shift", R"("amount": 2, "trainable": false)"), options);
  CHECK_FALSE(model.layer("it").isTrainable());
  CHECK(modelFromJson(modelToJson(model), options).predict(Tensor::zeros({1, 1, 2, 1})).values()[0] == 2);
  CHECK_REFUSES(FormatError, "'scale'", modelFromJson(oneLayer("Shift", R"("amount": 2, "scale": 3)"), options));

  CHECK_REFUSES(FormatError, "\n  Dense: 'mine'\n  Lambda: 'a', 'b'\n  ZeroPadding: 'theirs'\n", modelFromJson(R"([
      {"class_name": "Lambda", "config": {"name": "a"}},
      {"class_name": "Dense", "module": "my_layers", "config": {"name": "mine", "units": 1}},
      {"class_name": "ZeroPadding", "config": {"name": "theirs"}},
      {"class_name": "Sequential", "config": [{"class_name": "Lambda", "config": {"name": "b"}}]}])"));
  CHECK_REFUSES(FormatError, "subclassed", modelFromJson(R"({"class_name": "MyModel", "config": {}})"));
}

TEST_CASE("calls may refer forwards, but not in a circle or to nothing") {
  const Model model =
      modelFromJson(graph({{"out", R"([[["twice", 1, 0], ["x", 0, 0]]])"},
                           {"twice", R"([[["x", 0, 0], ["x", 0, 0]], [["twice", 0, 0], ["twice", 0, 0]]])"}}));
  CHECK(model.predict(ramp({1, 1})).values()[0] == 5);

  CHECK_REFUSES(FormatError, "cycle",
                modelFromJson(graph({{"out", R"([[["a", 0, 0]]])"}, {"a", R"([[["out", 0, 0]]])"}})));
  CHECK_REFUSES(FormatError, "'out' (Add): there is no layer named 'y'",
                modelFromJson(graph({{"out", R"([[["y", 0, 0]]])"}})));
  CHECK_REFUSES(FormatError, "no call 1", modelFromJson(graph({{"out", R"([[["x", 1, 0]]])"}})));
  CHECK_REFUSES(FormatError, "no output 1", modelFromJson(graph({{"out", R"([[["x", 0, 1]]])"}})));
  CHECK_REFUSES(FormatError, "call argument 'gain'",
                modelFromJson(graph({{"out", R"([[["x", 0, 0, {"gain": 2}]]])"}})));
  CHECK_REFUSES(FormatError, "constant 2", modelFromJson(graph({{"out", R"([[["x", 0, 0], 2]])"}})));
  CHECK_REFUSES(FormatError, "named 'x'", modelFromJson(graph({{"x", "[]"}})));
}

TEST_CASE("shared layers whose calls may be misnumbered are refused") {
  const std::pair<std::string, std::string> twoCalls{"a", R"([[["x", 0, 0]], [["a", 0, 0]]])"};
  CHECK_REFUSES(FormatError, "miswired", modelFromJson(graph({twoCalls, {"out", R"([[["a", 0, 0]]])"}})));
  CHECK_REFUSES(FormatError, "Keras 3.2", modelFromJson(graph({twoCalls, {"out", R"([[["a", 1, 0]]])"}}, "3.2.1")));
}

TEST_CASE("a layer is shared only with an occurrence that has its config") {
  const auto models = [](const std::vector<std::pair<std::string, std::string>>& layers) {
    std::string json = R"([{"class_name": "InputLayer", "config": {"batch_shape": [null, 1]}})";
    for (const auto& [options, id] : layers) {
      json += fmt::format(
          R"(, {{"class_name": "Sequential", "config": [{{"class_name": "Dense", "config": {{"name": "fc", "units": 1{}}}{}}}]}})",
          options, id);
    }
    return modelFromJson(json + "]");
  };
  const std::string marked = R"(, "shared_object_id": 7)";
  const std::string unbiased = R"(, "use_bias": false)";
  CHECK(models({{"", ""}, {unbiased, ""}, {"", marked}}).paramCount() == 3);
  CHECK_REFUSES(FormatError, "which of 2", models({{"", ""}, {"", ""}, {"", marked}}));
  CHECK_REFUSES(FormatError, "another config", models({{unbiased, marked}, {"", marked}}));
  CHECK_REFUSES(
      FormatError, "named 'a'",
      modelFromJson(
          R"([{"class_name": "ReLU", "config": {"name": "a"}}, {"class_name": "ELU", "config": {"name": "a"}}])"));
}

TEST_CASE("the input's shape can be replaced") {
  const std::string json = oneLayer("Flatten", R"("trainable": true)");
  CHECK(modelFromJson(json, {.inputShapes = {{"", {5, 3}}}}).outputShape() == Shape{None, 15});
  CHECK_REFUSES(FormatError, "not 'y'",
                modelFromJson(graph({{"out", R"([[["x", 0, 0]]])"}}), {.inputShapes = {{"y", {2}}}}));
}

TEST_CASE("JSON that is damaged or too deep") {
  CHECK_REFUSES(FormatError, "line 2", modelFromJson("{\"class_name\":\n"));
  CHECK_REFUSES(FormatError, "more than 512 deep", modelFromJson(std::string(100'000, '[')));
  CHECK_REFUSES(FormatError, "not a Keras model", modelFromJson(R"({"name": "package"})"));
}

}  // namespace
}  // namespace lamina::test
