// Files with layers that lamina lacks: what a summary still shows, and replacing them.
#include "core/fail.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

const LayerSummary& rowOf(const ModelSummary& summary, std::string_view name) {
  const auto found = std::ranges::find(summary.layers, name, &LayerSummary::name);
  REQUIRE(found != summary.layers.end());
  return *found;
}

ModelSummary summarizeText(std::string_view json, const LoadOptions& options = {}) {
  return summarize(std::as_bytes(std::span(json)), options);
}

TEST_CASE("Keras 3 records the shapes after an unknown layer") {
  const ModelSummary summary = summarize(specialFile("keras3-python.keras"));
  REQUIRE(summary.problems.size() == 1);
  CHECK_MENTIONS(formatTable(summary), "stem/unit: (x / 255)");
  CHECK_MENTIONS(summary.problems[0], "layer 'projection' (Projection)");
  CHECK_MENTIONS(summary.hints.at(0), "--replace");
  CHECK(summary.savedBy.starts_with("Keras 3."));
  CHECK(rowOf(summary, "stem").params == 16);
  CHECK(rowOf(summary, "projection").outputShapes == Shapes{{None, 5}});
  CHECK(rowOf(summary, "head").outputShapes == Shapes{{None, 2}});
  CHECK(rowOf(summary, "head").params == 12);
  CHECK_FALSE(rowOf(summary, "projection").params);
  CHECK_FALSE(summary.totalParams);
}

TEST_CASE("without a record that holds, only the shapes beside an unknown layer are known") {
  for (const ModelSummary& summary : {summarize(specialFile("keras2-python.h5")),
                                      summarize(specialFile("keras3-python.keras"), {.inputShapes = {{"", {3}}}})}) {
    CHECK(summary.problems.size() == 1);
    CHECK(rowOf(summary, "aside").outputShapes == Shapes{{None, 6}});
    CHECK(rowOf(summary, "head").outputShapes.empty());
    CHECK(rowOf(summary, "head").inbound.at(0).layer == "projection");
  }
}

TEST_CASE("a Lambda's declared shape, an unsupported option and a missing input shape") {
  const ModelSummary summary = summarizeText(R"([
      {"class_name": "Lambda", "config": {"name": "f", "batch_input_shape": [null, 3], "output_shape": [7]}},
      {"class_name": "Dense", "config": {"name": "good", "units": 2}},
      {"class_name": "Dense", "config": {"name": "bad", "units": 2, "use_bais": true}}])");
  CHECK(rowOf(summary, "good").params == 16);
  CHECK_MENTIONS(summary.problems.at(1), "Did you mean 'use_bias'?");

  for (const char* className : {"Dense", "Mystery"}) {
    const std::string json =
        fmt::format(R"([{{"class_name": "{}", "config": {{"name": "d", "units": 2}}}}])", className);
    CHECK_MENTIONS(summarizeText(json).problems.back(), "--input-shape");
  }
  CHECK_REFUSES(FormatError, "not a Keras model", summarizeText("{}"));
}

TEST_CASE("after a clash, the rows that worked and the sizes that would") {
  const ModelSummary summary = summarize(sourcePath("examples/unet.json"), {.inputShapes = {{"", {100, 32, 3}}}});
  CHECK(rowOf(summary, "up2").outputShapes == Shapes{{None, 24, 8, 16}});
  CHECK(rowOf(summary, "join2").hasProblem);
  CHECK(rowOf(summary, "mask").outputShapes.empty());
  REQUIRE(summary.problems.size() == 1);
  CHECK_MENTIONS(summary.problems[0], "(None, 25, 8, 16) comes from layer 'down2'");
  CHECK(summary.hints == std::vector<std::string>{"height must be a multiple of 16: try 96 or 112"});

  // The same for a model that was saved with a size.
  const std::string fixed =
      modelToJson(loadArchitecture(sourcePath("examples/unet.json"), {.inputShapes = {{"", {32, 32, 3}}}}));
  CHECK(summarizeText(fixed, {.inputShapes = {{"", {100, 32, 3}}}}).hints == summary.hints);
}

TEST_CASE("a shape for which the saved weights are wrong is pointed out") {
  Sequential model({3});
  const ModelSummary summary = summarizeText(modelToJson(model.add(Dense(2))), {.inputShapes = {{"", {4}}}});
  CHECK(summary.totalParams == 10);
  CHECK_MENTIONS(summary.hints.at(0), "saved with 8 params");
}

TEST_CASE("replacements give Keras' numbers, and take the saved weights") {
  const std::map<std::string, Tensor> expected = loadNpz(specialFile("python.npz"));
  const LoadOptions options{.replacements = {{"stem/unit", Rescaling(1 / 255.0F)}, {"projection", Dense(5)}}};
  for (const char* name : {"keras3-python.keras", "keras2-python.h5"}) {
    const Model model = loadModel(specialFile(name), options);
    CHECK_CLOSE(model.predict(Tensors{expected.at("x")})[0], expected.at(name));
    CHECK(model.layer("projection") != loadModel(specialFile(name), options).layer("projection"));
    CHECK(summarize(specialFile(name), options).problems.empty());

    const auto load = [&](std::vector<Replacement> replacements) {
      return loadModel(specialFile(name), {.replacements = std::move(replacements)});
    };
    CHECK_REFUSES(FormatError, "Projection: 'projection'", load({{"unit", Identity()}}));
    CHECK_REFUSES(FormatError, "Did you mean 'unit'?", load({{"unitt", Identity()}}));
    CHECK_REFUSES(FormatError, "cannot be replaced", load({{"stem", Identity()}}));
    CHECK_REFUSES(FormatError, "replaced twice", load({{"unit", Identity()}, {"stem/unit", ReLU()}}));
    CHECK_THROWS_AS(load({{"unit", Identity()}, {"projection", ZeroPadding({0}, {1})}}), FormatError);
  }
}

TEST_CASE("models that are loaded with one replacement share no weights") {
  const Scratch scratch;
  const LoadOptions options{.replacements = {{"memory", LSTM(2)}}};
  std::vector<std::pair<Model, Model>> pairs;
  for (const char* name : {"first.keras", "second.keras"}) {
    const Model saved = Sequential({3, 2}).add(LSTM(2, {.name = "memory"}));
    saveModel(saved, scratch / name);
    pairs.emplace_back(saved, loadModel(scratch / name, options));
  }
  for (const auto& [saved, loaded] : pairs)
    CHECK_CLOSE(loaded.predict(noise({1, 3, 2})), saved.predict(noise({1, 3, 2})));
}

TEST_CASE("a name that two layers have needs a path, and a wrapped layer has one") {
  const auto block = [](const char* name, float scale) {
    return Sequential({2, 1}, {.name = name}).add(TimeDistributed(Rescaling(scale, {.name = "f"}), {.name = "each"}));
  };
  const std::string json = modelToJson(Sequential({2, 1}).add(block("one", 2)).add(block("two", 3)));
  CHECK_REFUSES(FormatError, "'one/each/f' or 'two/each/f'", modelFromJson(json, {.replacements = {{"f", ReLU()}}}));
  const Model model = modelFromJson(json, {.replacements = {{"two/each/f", Rescaling(5)}}});
  CHECK_CLOSE(model.predict(ramp({1, 2, 1})), ramp({1, 2, 1}) * 10);
}

TEST_CASE("a layer in place of an op takes its tensor") {
  const char* json = R"({"class_name": "Functional", "keras_version": "2.9.0", "config": {"name": "m", "layers": [
      {"class_name": "InputLayer", "name": "x", "config": {"name": "x", "batch_input_shape": [null, 2]}, "inbound_nodes": []},
      {"class_name": "TFOpLambda", "name": "op", "config": {"name": "op", "function": "math.zeta"},
       "inbound_nodes": [["x", 0, 0, {"q": 2.0}]]}],
      "input_layers": [["x", 0, 0]], "output_layers": [["op", 0, 0]]}})";
  CHECK_MENTIONS(summarizeText(json).problems.at(0), "math.zeta");
  CHECK_CLOSE(modelFromJson(json, {.replacements = {{"op", Rescaling(3)}}}).predict(ramp({1, 2})), ramp({1, 2}) * 3);
}

TEST_CASE("a layer from text") {
  for (const char* text : {"Rescaling(scale=1/4, offset=-1)", " Rescaling( offset = -1.0, scale = 2.5e-1, ) ",
                           R"({"class_name": "Rescaling", "config": {"scale": 0.25, "offset": -1}})"}) {
    CHECK_CLOSE(parseLayer(text)->forward(Tensor({1, 2}, {4, 12})), Tensor({1, 2}, {0, 2}));
  }
  CHECK(parseLayer("Conv2D(filters=2, kernel_size=(3, 1), padding='same', use_bias=False)")->config() ==
        Conv2D(2, {3, 1}, {.padding = Padding::Same, .useBias = false}).config());
  CHECK(parseLayer("TimeDistributed(layer=Dense(units=3))")->computeOutputShape({1, 2, 5}) == Shape{1, 2, 3});
  CHECK(parseLayer("Identity")->className() == "Identity");

  CHECK_REFUSES(ValueError, "Did you mean 'Rescaling'?", parseLayer("Rescale(scale=2)"));
  CHECK_REFUSES(ValueError, "Did you mean 'use_bias'?", parseLayer("Dense(units=2, use_bais=False)"));
  CHECK_REFUSES(ValueError, "by its name", parseLayer("Rescaling(1/255)"));
  CHECK_REFUSES(ValueError, "divides by zero", parseLayer("Rescaling(scale=1/0)"));
  CHECK_REFUSES(ValueError, "expected ',' or ')'", parseLayer("Rescaling(scale=2*3)"));
  CHECK_REFUSES(ValueError, "nested", parseLayer(std::string(100'000, '(')));
  for (const char* text : {"Rescaling", "AveragePooling2D", "RandomRotation", "RandomCrop(height=2)"})
    CHECK_REFUSES(ValueError, "is missing", parseLayer(text));
  for (const char* text : {"", "3", "Rescaling(scale='", "ReLU() x"}) CHECK_THROWS_AS(parseLayer(text), ValueError);
}

TEST_CASE("names stay text in tables, DOT and SVG" * doctest::skip(isWine)) {
  const std::string name = "<b>\"&lt;\\N\x1b[2J";
  const Symbol x = Input({2});
  const ModelSummary summary = summarize(Model(x, ReLU({.name = name})(x), {.name = name}));
  CHECK(formatTable(summary).find('\x1b') == std::string::npos);
  const Scratch folder;
  savePlot(summary, folder / "m.svg");
  const std::string svg = readFile(folder / "m.svg");
  CHECK_MENTIONS(svg, R"(>&lt;b&gt;\&quot;&amp;lt;\\N\x1b[2J</text>)");
  CHECK(svg.find("<b>") == std::string::npos);
  CHECK_REFUSES(ValueError, ".svg, .png, .dot", savePlot(summary, folder / "m.pdf"));
}

}  // namespace
}  // namespace lamina::test
