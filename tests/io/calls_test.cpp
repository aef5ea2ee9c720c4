// The files of tests/fixtures/call_rows.py: calls with every kind of argument, orders of weights, and training state.
#include "io/json.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

std::filesystem::path callsFile(const std::string& name) { return sourcePath("tests/fixtures/calls/" + name); }

Model loadRow(const Config& row) {
  const auto weights = row.get<std::string>("weights", "");
  return loadModel(callsFile(row.get<std::string>("file")), {.weights = weights.empty() ? "" : callsFile(weights)});
}

void checkOutputs(const Model& model, const Config& row, const char* key = "outputs") {
  CHECK_CLOSE(model.predict(tensorsFrom(row.at("inputs"))), tensorsFrom(row.at(key)), 5e-5);
}

void checkTraining(Model model, const Config& row) {
  const History history = model.fit(tensorsFrom(row.at("inputs")), tensorsFrom(row.at("targets")),
                                    {.batchSize = 4, .epochs = 2, .verbose = false, .shuffle = false});
  CHECK(history.size() == row.at("history").config().size());
  for (const Config::Entry& entry : row.at("history").config()) {
    INFO(entry.key);
    REQUIRE(history.contains(entry.key));
    const std::vector<double>& got = history.at(entry.key);
    CHECK_CLOSE(Tensor({2}, {got.begin(), got.end()}), Tensor({2}, entry.value.as<std::vector<float>>()), 1e-4);
  }
  checkOutputs(model, row, "trained");
}

void checkRow(const Config& row) {
  const Scratch scratch;
  const Model model = loadRow(row);
  CHECK(model.paramCount() == row.get<std::int64_t>("params"));
  CHECK(summarize(model).problems.empty());
  checkOutputs(model, row);
  for (const char* name : {"saved.keras", "saved.h5"}) {
    saveModel(model, scratch / name);
    checkOutputs(loadModel(scratch / name), row);
  }
  saveWeights(model, scratch / "saved.weights.h5");
  Model blank = loadArchitecture(callsFile(row.get<std::string>("file")));
  loadWeights(blank, scratch / "saved.weights.h5");
  checkOutputs(blank, row);
  if (!row.contains("history")) return;
  checkTraining(model, row);
  if (row.at("file") != "keras3-lora_apart.h5")
    checkTraining(loadModel(scratch / "saved.keras"), row);  // which merges it
}

TEST_CASE("each gives Keras' numbers and trains as in Keras, also after lamina has saved it") {
  for (const Config& row : readCases("calls.jsonl")) {
    INFO(row.get<std::string>("file"));
    CHECK_NOTHROW(checkRow(row));
  }
}

TEST_CASE("weights that are loaded later go by the order of the model's own file") {
  for (const Config& row : readCases("calls.jsonl")) {
    const auto name = row.get<std::string>("file");
    if (!name.starts_with("keras3-keywords") && !name.starts_with("keras2-added")) continue;
    INFO(name);
    Model model = loadArchitecture(callsFile(name));
    loadWeights(model, callsFile(name));
    checkOutputs(model, row);
  }
}

/// The entry of a saved functional or Sequential model for the first layer of a class.
Config savedEntry(const Model& model, std::string_view className) {
  const ConfigValue saved = detail::parseJson(modelToJson(model));
  for (const ConfigValue& entry : saved.config().at("config").config().at("layers").list()) {
    if (entry.config().at("class_name") == className) return entry.config();
  }
  throw ValueError("there is no such layer");
}

Config savedCall(const Model& model, std::string_view className) {
  return savedEntry(model, className).at("inbound_nodes").list().at(0).config();
}

Model architecture(const std::string& name) { return loadArchitecture(callsFile(name)); }

TEST_CASE("calls are saved in the forms that Keras 3 takes") {
  const auto states = savedCall(architecture("keras2-cells_and_their_states.keras"), "RNN")
                          .get<Config>("kwargs")
                          .at("initial_state")
                          .list();
  REQUIRE(states.size() == 2);
  CHECK(states[0].list().size() == 2);
  CHECK(savedCall(architecture("keras2-cells_and_their_states.keras"), "LSTMCell")
            .at("args")
            .list()
            .at(1)
            .list()
            .size() == 2);
  CHECK(savedCall(architecture("keras2-constant_table.h5"), "Take").at("args").list().at(0).config().at("class_name") ==
        "__numpy__");
  CHECK_NOTHROW(savedEntry(architecture("keras2-missing_last_axis.h5"), "ExpandDims"));
  CHECK(savedEntry(architecture("keras3-flags_of_inner_layers.keras"), "Dense")
            .get<Config>("config")
            .get<Config>("activation")
            .contains("build_config"));
  CHECK(savedCall(architecture("keras3-nested_structures.keras"), "Functional")
            .at("args")
            .list()
            .at(0)
            .config()
            .at("z")
            .list()
            .size() == 2);
}

TEST_CASE("a nested model's list of no masks is saved again, or Keras would name other masks in its place") {
  for (const std::size_t count : {1, 2}) {
    Symbols starts{Input({3})};
    if (count == 2) starts.push_back(Input({3}));
    const Symbol x = Input({3});
    const Model inner(starts, Add()({starts.front(), starts.back()}));
    std::string json = modelToJson(Model(x, inner(Symbols(count, x))));
    const ConfigValue nones = ConfigValue::List(count);
    const std::string noKeywords = R"("kwargs": {})";
    json.replace(json.rfind(noKeywords), noKeywords.size(), R"("kwargs": {"mask": )" + detail::writeJson(nones) + "}");
    CHECK(savedCall(modelFromJson(json), "Functional").get<Config>("kwargs").get<ConfigValue>("mask", {}) == nones);
  }
}

TEST_CASE("layers stand in the order in which Keras walks a call's keywords") {
  const Symbol x = Input({3, 2}, {.name = "x"});
  const Symbol mask = Reshape({3})(Dense(1, {.name = "of_mask"})(x));
  const Symbol state = GlobalMaxPooling1D()(Dense(2, {.name = "of_state"})(x));
  const Layers layers = Model(x, GRU(2)(x, {.mask = mask, .initialState = {state}})).layers();
  CHECK(layers.at(1)->name() == "of_state");  // "initial_state" comes before "mask"
  CHECK(layers.at(2)->name() == "of_mask");
}

TEST_CASE("an optional input may be left out") {
  const Model model = loadModel(callsFile("keras3-optional_input.keras"));
  const Tensor steps = noise({5, 4, 2});
  CHECK_CLOSE(model.predict({steps, Tensor()}, {.batchSize = 2}), model.predict({steps, Tensor::zeros({5, 2})}));
  CHECK_MENTIONS(modelToJson(model), R"("optional": true)");
  const Symbol a = Input({2});
  const Symbol b = Input({2}, {.name = "b", .optional = true});
  CHECK_REFUSES(ValueError, "needs the input 'b'", Model({a, b}, Add()({a, b})).predict({ramp({1, 2}), Tensor()}));
}

TEST_CASE("a custom layer whose config has no name can be replaced") {
  const auto load = [](const std::string& json, const std::string& name) {
    return modelFromJson(json, {.replacements = {{name, Rescaling(3)}}}).predict(ramp({1, 2}));
  };
  const std::string input =
      R"({"class_name": "InputLayer", "name": "x", "config": {"name": "x", "batch_input_shape": [null, 2]}})";
  const std::string graph = R"({"class_name": "Model", "config": {
      "input_layers": [["x", 0, 0]], "output_layers": [["mine", 0, 0]], "layers": [
      {"class_name": "MyScale", "name": "mine", "config": {"by": 3}, "inbound_nodes": [[["x", 0, 0, {}]]]}, )";
  CHECK_CLOSE(load(graph + input + "]}}", "mine"), Tensor({1, 2}, {3, 6}));
  const std::string chain = "[" + input + R"(, {"class_name": "MyScale", "config": {"by": 3}}])";
  CHECK_CLOSE(load(chain, "my_scale"), Tensor({1, 2}, {3, 6}));
  CHECK_REFUSES(FormatError, "MyScale: 'my_scale'", modelFromJson(chain));
  CHECK_REFUSES(FormatError, "gave no layer",
                modelFromJson(chain, {.customLayers = {{"MyScale", [](const Config&) { return LayerPtr(); }}}}));
}

}  // namespace
}  // namespace lamina::test
