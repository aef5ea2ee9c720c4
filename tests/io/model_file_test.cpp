// Files that Keras wrote, and files that lamina writes.
#include "files/archive.hpp"
#include "files/hdf5_reader.hpp"
#include "files/zip_writer.hpp"
#include "io/json.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

std::filesystem::path modelFile(const std::string& name) { return sourcePath("tests/fixtures/models/" + name); }

Config caseFor(const std::string& file) {
  const std::vector<Config> cases = readCases("models.jsonl");
  return *std::ranges::find(cases, file, [](const Config& row) { return row.get<std::string>("file"); });
}

void checkMatches(const Model& model, const Config& row) {
  CHECK(model.paramCount() == row.get<std::int64_t>("params"));
  CHECK(model.outputShapes() == row.get<Shapes>("shapes"));
  CHECK_CLOSE(model.predict(tensorsFrom(row.at("inputs"))), tensorsFrom(row.at("outputs")));
}

TEST_CASE("every container of both generations gives Keras' numbers, and still does after saving in each format") {
  const Scratch scratch;
  for (const Config& row : readCases("models.jsonl")) {
    INFO(row.get<std::string>("file"));
    const auto weights = row.get<std::string>("weights", "");
    const Model model =
        loadModel(modelFile(row.get<std::string>("file")), {.weights = weights.empty() ? "" : modelFile(weights)});
    checkMatches(model, row);
    for (const char* name : {"saved.keras", "saved.h5"}) {
      saveModel(model, scratch / name);
      const Model reloaded = loadModel(scratch / name);
      checkMatches(reloaded, row);
      CHECK(reloaded.trainableParamCount() == model.trainableParamCount());
      CHECK(reloaded.outputNames() == model.outputNames());
    }
    saveWeights(model, scratch / "saved.weights.h5");
    for (const char* name : {"saved.weights.h5", "saved.keras", "saved.h5"}) {
      Model rebuilt = modelFromJson(modelToJson(model));
      loadWeights(rebuilt, scratch / name);
      checkMatches(rebuilt, row);
    }
  }
}

TEST_CASE("lamina puts each weight where Keras 3 puts it") {
  const Scratch scratch;
  for (const std::string& stem :
       std::vector<std::string>{"keras3-convolutional", "keras3-nested", "keras3-sequential", "keras3-wrapped"}) {
    saveWeights(loadModel(modelFile(stem + ".keras")), scratch / "own.weights.h5");
    const detail::Hdf5Reader keras{detail::Source(modelFile(stem + ".weights.h5"))};
    const detail::Hdf5Reader own{detail::Source(scratch / "own.weights.h5")};
    int compared = 0;
    for (const std::string& path : keras.paths()) {
      if (path.find("vars/") == std::string::npos) continue;
      CHECK_CLOSE(own.read(path, DType::Float32), keras.read(path, DType::Float32), 0);
      ++compared;
    }
    CHECK(compared >= 5);
  }
}

TEST_CASE("lamina numbers calls as Keras 3 does") {
  const auto wiring = [](const std::string& json) {
    const Config config = detail::parseJson(json).config().get<Config>("config");
    ConfigValue::List parts;
    for (const ConfigValue& layer : config.at("layers").list()) {
      parts.push_back(layer.config().at("name"));
      for (const ConfigValue& call : layer.config().at("inbound_nodes").list()) {
        parts.push_back(call.config().at("args"));
      }
    }
    return ConfigValue(ConfigValue::List{parts, config.at("input_layers"), config.at("output_layers")});
  };
  const std::string json = readFile(modelFile("keras3-nested.json"));
  CHECK(wiring(modelToJson(modelFromJson(json))) == wiring(json));
}

TEST_CASE("a file is known by its content, wherever it is kept") {
  const Scratch scratch;
  for (const std::string& file : std::vector<std::string>{"keras2-nested.h5", "keras3-nested.keras"}) {
    const std::string content = readFile(modelFile(file));
    writeFile(scratch / "download (1).json", content);
    checkMatches(loadModel(scratch / "download (1).json"), caseFor(file));
    checkMatches(loadModel(std::as_bytes(std::span(content))), caseFor(file));
  }

  const std::string config = readFile(modelFile("keras3-nested.json"));
  const std::string weights = readFile(modelFile("keras3-nested.weights.h5"));
  const Config expected = caseFor("keras3-nested.json");
  std::filesystem::create_directory(scratch / "folder");
  writeFile(scratch / "folder/config.json", config);
  writeFile(scratch / "folder/model.weights.h5", weights);
  checkMatches(loadModel(scratch / "folder"), expected);

  detail::PendingFile repacked(scratch / "repacked.zip");
  detail::writeZip({{"__MACOSX/m/._config.json", detail::Patchwork("x")},
                    {"m/config.json", detail::Patchwork(config)},
                    {"m/model.weights.h5", detail::Patchwork(weights)}},
                   repacked);
  repacked.commit();
  checkMatches(loadModel(scratch / "repacked.zip"), expected);

  writeFile(scratch / "m.weights.json", R"({"weight_map": {"/layers/dense/vars": ["folder.h5"]}})");
  writeFile(scratch / "folder.h5", weights);
  checkMatches(modelFromJson(config, {.weights = scratch / "m.weights.json"}), expected);

  const std::string bare = detail::writeJson(detail::parseJson(config).config().at("config"));
  for (const std::string& json : {"\xEF\xBB\xBF" + config + "\r\n", detail::writeJson(config), bare}) {
    writeFile(scratch / "variant.json", json);
    checkMatches(loadModel(scratch / "variant.json", {.weights = scratch / "folder.h5"}), expected);
  }
}

TEST_CASE("weights load into a model whose frozen layers differ from the file's") {
  const Scratch scratch;
  const auto make = [](bool frozen) {
    Sequential inner({2});
    inner.add(Dense(2, {.trainable = !frozen, .name = "first"})).add(Dense(2, {.name = "second"}));
    return Sequential({2}).add(inner);
  };
  const Model saved = make(true);
  saveModel(saved, scratch / "frozen.h5");
  Model thawed = make(false);
  loadWeights(thawed, scratch / "frozen.h5");
  CHECK_CLOSE(thawed.predict(ramp({1, 2})), saved.predict(ramp({1, 2})));
}

TEST_CASE("shared layers, fixed modes and awkward names survive saving") {
  const Scratch scratch;
  const Dense shared(2, {.biasInitializer = "random_normal", .name = "a/b"});
  Sequential twice({2});
  twice.add(shared).add(shared);
  const Symbol x = Input({2});
  const Symbol y = BatchNormalization({.name = "."})(Dense(2, {.name = "a_b"})(shared(twice(x))), {.training = true});
  const Sequential last = Sequential({2}, {.name = "größe \"1\""}).add(Identity());
  const Model model(x, last(y));
  for (const char* name : {"m.keras", "m.h5"}) {
    saveModel(model, scratch / name);
    const Model loaded = loadModel(scratch / name);
    CHECK(loaded.paramCount() == 20);
    CHECK(loaded.layer(last.name()).className() == "Sequential");
    CHECK_CLOSE(loaded.predict(noise({5, 2})), model.predict(noise({5, 2})));
  }
}

TEST_CASE("layers of one name in different models stay apart from one that is shared") {
  const Scratch scratch;
  const Dense shared(2, {.name = "fc"});
  Sequential model({2});
  model.add(Sequential({2}).add(Dense(2, {.name = "fc"})))
      .add(Sequential({2}).add(shared))
      .add(Sequential({2}).add(shared));
  for (const char* name : {"m.keras", "m.h5"}) {
    saveModel(model, scratch / name);
    CHECK_CLOSE(loadModel(scratch / name).predict(ramp({1, 2})), model.predict(ramp({1, 2})));
  }
}

TEST_CASE("more layers than one HDF5 attribute can list") {
  const Scratch scratch;
  Sequential model({1});
  for (int layer = 0; layer < 4100; ++layer) model.add(Identity());
  model.add(Dense(1));
  saveModel(model, scratch / "long.h5");
  CHECK_CLOSE(loadModel(scratch / "long.h5").predict(ramp({1, 1})), model.predict(ramp({1, 1})));
}

TEST_CASE("a failed save leaves the old file, and nothing beside it") {
  const Scratch scratch;
  writeFile(scratch / "m.keras", "old");
  Sequential unsavable({1});
  unsavable.add(Dense(1, {.kernelInitializer = Initializer("Mystery", {})}));
  CHECK_REFUSES(ValueError, "Mystery", saveModel(unsavable, scratch / "m.keras"));
  CHECK_REFUSES(ValueError, ".keras, .h5", saveModel(Sequential({1}), scratch / "m.onnx"));
  CHECK_REFUSES(ValueError, ".weights.h5", saveWeights(Sequential({1}), scratch / "m.h5"));
  CHECK_REFUSES(IoError, "No such file or directory", saveModel(Sequential({1}), scratch / "absent/m.keras"));
  if (std::filesystem::exists("/dev/full")) CHECK_REFUSES(IoError, "No space left", saveNpy(ramp({4}), "/dev/full"));
  CHECK(scratch.fileNames() == std::vector<std::string>{"m.keras"});
  CHECK(readFile(scratch / "m.keras") == "old");
}

TEST_CASE("large weights outlast the file and the bytes that they came from") {
  const Scratch scratch;
  const Model model = Sequential({200}).add(Dense(100, {.biasInitializer = "random_normal"})).add(Dense(300));
  for (const char* name : {"m.keras", "m.h5"}) {
    saveModel(model, scratch / name);
    std::string content = readFile(scratch / name);
    const Model fromBytes = loadModel(std::as_bytes(std::span(content)));
    const Model fromFile = loadModel(scratch / name);
    std::ranges::fill(content, '\0');
    writeFile(scratch / name, content);
    for (const Model& loaded : {fromBytes, fromFile})
      CHECK_CLOSE(loaded.predict(noise({2, 200})), model.predict(noise({2, 200})), 0);
  }
}

}  // namespace
}  // namespace lamina::test
