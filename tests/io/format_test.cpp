// TensorFlow's formats, YAML and pickles, with the numbers that TensorFlow gave.
#include "files/packing.hpp"
#include "files/yaml.hpp"
#include "io/json.hpp"
#include "io/workspace.hpp"

#include <thread>

namespace lamina::test {
namespace {

/// One of the fixtures, unpacked.
class Format : public Workspace {
 public:
  explicit Format(const std::string& name) : packed(sourcePath("tests/fixtures/formats/" + name + ".tar.xz")) {
    static const std::vector<Config> cases = readCases("formats.jsonl");
    row = *std::ranges::find(cases, name, [](const Config& each) { return each.get<std::string>("name"); });
    for (const auto& [file, content] : detail::unpackTar(detail::decompress(detail::Source(packed)))) {
      std::filesystem::create_directories((*this / file).parent_path());
      writeFile(*this / file, content.bytes());
    }
  }

  Model load(LoadOptions options = {}) const {
    if (row.contains("weights")) options.weights = *this / row.get<std::string>("weights");
    return loadModel(*this / row.get<std::string>("model"), options);
  }

  Tensors inputs() const { return tensorsFrom(row.at("inputs")); }

  void check(const Model& model) const {
    const Tensors got = model.predict(inputs());
    const Tensors expected = tensorsFrom(row.at("outputs"));
    REQUIRE(got.size() == expected.size());
    for (std::size_t index = 0; index < got.size(); ++index) {
      INFO((row.contains("notes") ? row.at("notes").list()[index].text() : ""));
      CHECK_CLOSE(got[index], expected[index], 1e-4);
    }
  }

  /// Flips the bits of one byte.
  void damage(const std::string& file, std::size_t offset) const {
    std::string content = readFile(*this / file);
    content.at(offset) = static_cast<char>(~content.at(offset));
    writeFile(*this / file, content);
  }

  void replace(const std::string& file, std::string_view part, std::string_view other) const {
    std::string content = readFile(*this / file);
    writeFile(*this / file, content.replace(content.find(part), part.size(), other));
  }

  std::filesystem::path packed;
  Config row;
};

Model loadBytes(std::string_view bytes) { return loadArchitecture(std::as_bytes(std::span(bytes))); }

TEST_CASE("each format gives TensorFlow's numbers, and still does after saving") {
  for (const Config& row : readCases("formats.jsonl")) {
    const auto name = row.get<std::string>("name");
    if (!row.contains("outputs")) continue;
    INFO(name);
    const Format format(name);
    const Model model = format.load();
    format.check(model);
    if (row.contains("params")) CHECK(model.paramCount() == row.get<std::int64_t>("params"));
    if (name.ends_with(".saved")) CHECK((model.layers().back()->name() == model.name()) == name.starts_with("whole"));
    saveModel(model, format / "saved.keras");
    const Model saved = loadModel(format / "saved.keras");
    format.check(saved);
    CHECK(saved.trainableParamCount() == model.trainableParamCount());
    if (row.contains("weights")) continue;
    Model fresh = loadArchitecture(format / row.get<std::string>("model"));
    loadWeights(fresh, format / "saved.keras");
    format.check(fresh);
  }
}

TEST_CASE("a model of several files is found from any of them, and inside an archive") {
  const Format saved("gate.saved");
  for (const char* file : {"saved_model.pb", "keras_metadata.pb", "fingerprint.pb", "variables",
                           "variables/variables.index", "variables/variables.data-00000-of-00001"})
    saved.check(loadModel(saved / "model" / file));
  saved.check(loadModel(saved.packed));
  const Format checkpoint("standard.checkpoint");
  for (const char* file : {"run-1.index", "run-1.data-00000-of-00001", "checkpoint", ""})
    checkpoint.check(loadModel(checkpoint / "model.json", {.weights = checkpoint / file}));
  const Format js("standard.js");
  js.check(loadModel(js / ""));
  js.check(loadModel(js.packed));
}

TEST_CASE("a summary needs no variables and no shards, and a load says that they are missing") {
  for (const char* name : {"gate.saved", "two-ways.export"}) {
    const Format format(name);
    std::filesystem::remove_all(format / "model/variables");
    CHECK(summarize(format / "model").totalParams == format.row.get<std::int64_t>("params"));
    CHECK(summarize(format / "model").flops == (name[0] == 'g' ? std::optional(2.0 * (3 * 2 + 2)) : std::nullopt));
    CHECK_REFUSES(FormatError, "its weights are missing", format.load());
  }
  const Format js("standard.js");
  std::filesystem::remove(js / "first.bin");
  CHECK(summarize(js / "model.json").totalParams == js.row.get<std::int64_t>("params"));
  CHECK_REFUSES(FormatError, "its shard 'first.bin' is missing", js.load());
}

TEST_CASE("a summary of weights alone lists them, and says what else is needed") {
  const Format yaml("small.yaml");
  const Format checkpoint("standard.checkpoint");
  const ModelSummary summary = summarize(yaml / "weights.h5");
  CHECK(summary.totalParams == yaml.row.get<std::int64_t>("params"));
  CHECK(summary.layers.at(0).formula == "kernel (2, 2, 1, 2), bias (2,)");
  CHECK(summary.problems == std::vector<std::string>{"it holds weights but no architecture"});
  CHECK(summarize(checkpoint / "run-1").totalParams == checkpoint.row.get<std::int64_t>("params") + 1);  // its step
  saveWeights(yaml.load(), yaml / "m.weights.h5");
  const Workspace::Result result = yaml.run("summary m.weights.h5");
  CHECK(result.status == 1);
  CHECK_MENTIONS(result.out, "dense: 0 (8, 3), 1 (3,)");
  CHECK_MENTIONS(result.err, "--weights");
}

TEST_CASE("damage to a checkpoint or to a shard is noticed") {
  const Format data("gate.saved");
  data.damage("model/variables/variables.data-00000-of-00001", 2);
  CHECK_REFUSES(FormatError, "fails its checksum", data.load());
  const Format index("gate.saved");
  index.damage("model/variables/variables.index", 40);
  CHECK_REFUSES(FormatError, "index fails its checksum", index.load());
  const Format js("standard.js");
  writeFile(js / "first.bin", readFile(js / "first.bin").substr(4));
  CHECK_REFUSES(FormatError, "but its manifest needs", js.load());
  js.replace("model.json", "./first.bin", "../first.bin");
  CHECK_REFUSES(FormatError, "is outside its folder", js.load());
}

TEST_CASE("weights that do not fit the model are refused, whatever their layout") {
  const Format checkpoint("standard.checkpoint");
  const Format js("standard.js");
  Sequential other({2});
  other.add(Dense(2));
  CHECK_REFUSES(FormatError, "1 layer with weights, but the checkpoint has 8",
                loadWeights(other, checkpoint / "run-1"));
  CHECK_REFUSES(FormatError, "weights that no layer of the model takes", loadWeights(other, js / "model.json"));
}

TEST_CASE("an op that lamina lacks is refused by name, unless its layer is replaced") {
  const Format format("refused.saved");
  CHECK_REFUSES(FormatError,
                "layer 'printer' (Printer): its trace has ops that lamina does not run: 'Lgamma', 'ReadFile'",
                format.load());
  CHECK(summarize(format / "model").problems.size() == 1);
  CHECK_CLOSE(format.load({.replacements = {{"Printer", Rescaling(2)}}}).predict(ramp({1, 3})),
              Tensor({1, 3}, {2, 4, 6}));
}

TEST_CASE("one replacement stands for every layer of a class or of a function, but for any that has its own") {
  const auto lambda = [](const char* name, const char* function) {
    return Config{
        {"class_name", "Lambda"},
        {"config", Config{{"name", name}, {"function", Config{{"class_name", "function"}, {"config", function}}}}}};
  };
  const auto gain = [](const char* name) {
    return Config{{"class_name", "Custom>Gain"}, {"config", Config{{"name", name}}}};
  };
  const std::string json =
      detail::writeJson(ConfigValue::List{lambda("a", "twice"), gain("b"), lambda("c", "twice"), gain("d"), gain("e")});
  CHECK_REFUSES(FormatError, "model.export", modelFromJson(json));
  const Model model = modelFromJson(json, {.inputShapes = Shape{1},
                                           .replacements = {{"d", Rescaling(5)},
                                                            {"Gain", Rescaling(3)},
                                                            {"twice", Lambda([](const Tensor& x) { return x + x; })}}});
  CHECK_CLOSE(model.predict(ramp({1, 1})), Tensor({1, 1}, {2 * 3 * 2 * 5 * 3}));
}

TEST_CASE("a trace keeps its state in a Session, and draws new numbers in each run") {
  const Format stateful("stateful.export");
  Session session(stateful.load(), {.inputShapes = {stateful.inputs()[0].shape()}});
  session.setInput(0, stateful.inputs()[0]);
  for (const char* key : {"outputs", "next"}) {
    session.run();
    CHECK_CLOSE(Tensor::wrap({2, 2}, session.output(0)), tensorsFrom(stateful.row.at(key))[0]);
  }
  const Model noisy = Format("noise.saved").load();
  const Tensor drawn = noisy.predict(Tensor::zeros({100, 100}));
  CHECK_CLOSE(ops::variance(drawn), Tensor::full({}, 1), 0.1);
  CHECK_FALSE(difference(noisy.predict(Tensor::zeros({100, 100})), drawn).empty());
}

TEST_CASE("a traced layer trains in the mode of its trace, and the commands say so") {
  const Format format("gate.saved");
  Model model = format.load();
  const Weights before = model.layers()[1]->weights();
  model.compile({.optimizer = SGD({.learningRate = 0.001}), .loss = "mse"});
  const Tensor target = Tensor::zeros({3, 1});
  const History history = model.fit(format.inputs()[0], target, {.epochs = 3, .verbose = false});
  // Without dropout or the batch's statistics, the first loss is that of the predictions.
  CHECK(history.at("loss")[0] ==
        doctest::Approx(ops::mean(ops::square(tensorsFrom(format.row.at("outputs"))[0])).values()[0]));
  CHECK(history.at("loss")[2] < history.at("loss")[0]);
  for (const auto& [name, value] : model.layers()[1]->weights())
    CHECK(difference(value, before.at(name), 0).empty() == (name.find("moving_") != std::string::npos));

  saveNpy(format.inputs()[0], format / "x.npy");
  saveNpy(target, format / "y.npy");
  CHECK_MENTIONS(format.run("summary model").out, "fixed to training=False");
  CHECK_MENTIONS(format.run("fit model --input x.npy --target y.npy --loss mse --output t.keras").err,
                 "a trace fixes the mode of the layer 'gate");
}

TEST_CASE("convert says when Keras will refuse the file") {
  CHECK(Format("gate.saved").run("convert model --output c.keras").err.empty());
  for (const char* name : {"loops.ops", "noise.saved"}) {
    const Workspace::Result result = Format(name).run("convert model --output c.keras");
    CHECK(result.status == 0);
    CHECK_MENTIONS(result.err, "stock Keras will refuse it");
  }
}

TEST_CASE("a sum that Keras on TensorFlow would take for a bias is saved as a difference") {
  const Symbol x = Input({2, 2});
  const Symbol column = Input({2, 1});
  const Model saved = modelFromJson(modelToJson(Model({x, column}, x + column)));
  CHECK(saved.layers().back()->className() == "Subtract");
  CHECK_CLOSE(saved.predict({ramp({1, 2, 2}), ramp({1, 2, 1})})[0], Tensor({1, 2, 2}, {2, 3, 5, 6}));
}

TEST_CASE("a traced model predicts from several threads") {
  const Format format("two-ways.export");
  const Model model = format.load();
  std::vector<Tensors> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Tensors& result : results) threads.emplace_back([&] { result = model.predict(format.inputs()); });
  }
  for (const Tensors& result : results) CHECK_CLOSE(result, tensorsFrom(format.row.at("outputs")), 1e-4);
}

TEST_CASE("YAML is read as PyYAML reads it, but for tags that stand for code") {
  CHECK(
      detail::parseYaml("a: &pair !!python/tuple [null, 1.0e-05]\nb: *pair\nc: '1'\nd: 2.2.4\ne: !!python/unicode 'x'\n"
                        "f: !!python/object/apply:tensorflow.python.ListWrapper\n- [-1]\n"
                        "g: !!python/object/new:tensorflow.python.SharedObjectConfig\n  dictitems: {h: true}\n") ==
      detail::parseJson(
          R"({"a": [null, 1e-5], "b": [null, 1e-5], "c": "1", "d": "2.2.4", "e": "x", "f": [-1], "g": {"h": true}})"));
  CHECK_REFUSES(FormatError, "stands for Python code",
                loadBytes("class_name: !!python/object/apply:builtins.print [a]"));
  CHECK_REFUSES(FormatError, "damaged in line 2", loadBytes("class_name: Model\nconfig: a: b"));
  CHECK_REFUSES(FormatError, "nested more than 512 deep", loadBytes("class_name: " + std::string(600, '[')));
  std::string doubling = "class_name: &a0 [x]\n";
  for (int level = 0; level < 40; ++level) doubling += fmt::format("k{0}: &a{1} [*a{0}, *a{0}]\n", level, level + 1);
  CHECK_REFUSES(FormatError, "aliases repeat more than", loadBytes(doubling));
}

TEST_CASE("a pickle must hold exactly one whole model") {
  const Workspace folder;
  const std::string zip = readFile(folder / "m.keras");
  const auto size = static_cast<std::uint32_t>(zip.size());
  const std::string model = 'B' + std::string(reinterpret_cast<const char*>(&size), sizeof size) + zip;
  CHECK(loadBytes("\x80\x03" + model + '.').name() == "m");
  CHECK(loadBytes("\x80\x03" + model).name() == "m");
  CHECK_REFUSES(FormatError, "incomplete", loadBytes("\x80\x03" + model.substr(0, 100)));
  CHECK_REFUSES(FormatError, "holds 2 models", loadBytes("\x80\x03" + model + model + '.'));
  CHECK_REFUSES(FormatError, "no Keras model",
                loadBytes("\x80\x03"
                          "cbuiltins\nprint\n)R."));
  CHECK_REFUSES(FormatError, "damaged", loadBytes("\x80\x03R."));
}

TEST_CASE("a graph's calls are bounded in depth and in size") {
  const auto graph = [](int functions, int callsEach) {
    const auto call = [](const std::string& name, int callee, const std::string& input) {
      return fmt::format(
          R"({{"name": "{}", "op": "PartitionedCall", "input": ["{}"], "attr": {{"f": {{"func": {{"name": "f{}"}}}}}}}})",
          name, input, callee);
    };
    std::vector<std::string> library;
    for (int index = 0; index < functions; ++index) {
      const std::string nodes = index + 1 == functions ? R"({"name": "y", "op": "Neg", "input": ["x"]})"
                                : callsEach == 1       ? call("y", index + 1, "x")
                                                       : call("h", index + 1, "x") + ',' + call("y", index + 1, "h");
      library.push_back(fmt::format(
          R"({{"signature": {{"name": "f{}", "inputArg": [{{"name": "x"}}], "outputArg": [{{"name": "r"}}]}}, "ret": {{"r": "y"}}, "nodeDef": [{}]}})",
          index, nodes));
    }
    return fmt::format(
        R"({{"modelTopology": {{"library": {{"function": [{}]}}, "node": [{}, {{"name": "x", "op": "Placeholder",
        "attr": {{"dtype": {{"type": "DT_FLOAT"}}, "shape": {{"shape": {{"dim": [{{"size": "-1"}}]}}}}}}}}]}}}})",
        fmt::join(library, ","), call("y", 0, "x"));
  };
  CHECK_CLOSE(loadBytes(graph(60, 1)).predict(ramp({2})), Tensor({2}, {-1, -2}));
  CHECK_REFUSES(FormatError, "at most 64 deep", loadBytes(graph(70, 1)));
  if (!isSanitized) CHECK_REFUSES(FormatError, "limited to 200000 nodes", loadBytes(graph(40, 2)));
}

TEST_CASE("a loop that never ends is refused for that, though a size is None") {
  const auto endless = [](int bodyLength) {
    const auto function = [](std::string_view name, const std::string& nodes, std::string_view result) {
      return fmt::format(
          R"({{"signature": {{"name": "{}", "inputArg": [{{"name": "n0"}}], "outputArg": [{{"name": "r"}}]}},
                             "ret": {{"r": "{}"}}, "nodeDef": [{}]}})",
          name, result, nodes);
    };
    std::vector<std::string> body;
    for (int step = 1; step <= bodyLength; ++step) {
      body.push_back(fmt::format(R"({{"name": "n{}", "op": "StopGradient", "input": ["n{}"]}})", step, step - 1));
    }
    return fmt::format(
        R"({{"modelTopology": {{"library": {{"function": [{}, {}]}}, "node": [
        {{"name": "x", "op": "Placeholder",
          "attr": {{"dtype": {{"type": "DT_FLOAT"}}, "shape": {{"shape": {{"dim": [{{"size": "-1"}}]}}}}}}}},
        {{"name": "size", "op": "Size", "input": ["x"]}},
        {{"name": "loop", "op": "While", "input": ["size"],
          "attr": {{"cond": {{"func": {{"name": "c"}}}}, "body": {{"func": {{"name": "b"}}}}}}}},
        {{"name": "y", "op": "Identity", "input": ["loop"]}}]}}}})",
        function("c", R"({"name": "go", "op": "Equal", "input": ["n0", "n0"]})", "go"),
        function("b", fmt::format("{}", fmt::join(body, ",")), fmt::format("n{}", bodyLength)));
  };
  CHECK_REFUSES(Error, "limited to 1000 of them", loadBytes(endless(1)));
  CHECK_REFUSES(Error, "limit of 200000 steps", loadBytes(endless(300)));
}

}  // namespace
}  // namespace lamina::test
