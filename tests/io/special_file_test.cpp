// Files with vocabularies, reduced precision or shards, and those of Keras 1.
#include "files/archive.hpp"
#include "io/json.hpp"
#include "keras/weights/vocabulary_file.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

using Strings = std::vector<std::string>;

Model load(const Config& row, LoadOptions options = {}) {
  if (row.contains("weights")) options.weights = specialFile(row.get<std::string>("weights"));
  return loadModel(specialFile(row.get<std::string>("file")), options);
}

/// The generations disagree on whether counts are integers.
std::string mismatch(const Model& model, const Config& row) {
  const Tensors got = model.predict(tensorsFrom(row.at("inputs")));
  Tensors expected = tensorsFrom(row.at("outputs"));
  for (std::size_t index = 0; index < std::min(got.size(), expected.size()); ++index) {
    if (got[index].dtype() == DType::Float32) expected[index] = ops::cast(expected[index], DType::Float32);
  }
  return difference(got, expected, 2e-5);
}

void checkSurvivesSaving(const Config& row) {
  const Scratch scratch;
  const Model model = load(row);
  CHECK(mismatch(model, row) == "");
  for (const char* name : {"saved.keras", "saved.h5"}) {
    saveModel(model, scratch / name);
    CHECK(mismatch(loadModel(scratch / name), row) == "");
  }
  // Back into the original layers, which the file has stand-ins for.
  Model blank = load(row);
  for (const auto& [name, value] : blank.weights()) blank.setWeight(name, value * 0);
  loadWeights(blank, scratch / "saved.keras");
  CHECK(mismatch(blank, row) == "");
}

TEST_CASE("each special file gives Keras' numbers, and still does after saving") {
  for (const char* listing : {"files.jsonl", "keras1.jsonl", "early-int4.jsonl"}) {
    for (const Config& row : readCases(listing)) {
      INFO(row.get<std::string>("file"));
      CHECK_NOTHROW(checkSurvivesSaving(row));
    }
  }
}

struct Standardize : LayerOf<Standardize> {
  static Standardize fromConfig(const Config&) { return {}; }
  std::string className() const override { return "Standardize"; }
  void build(const Shapes& inputs, Builder& builder) const override {
    builder.addWeight("mean", inputs[0].slice(1), {.trainable = false});
    builder.addWeight("scale", inputs[0].slice(1));
  }
  Tensors forward(const Tensors& inputs, Context& context) const override {
    return {(inputs[0] - context.weight("mean")) * context.weight("scale")};
  }
};

TEST_CASE("a frozen layer of the user's has its trainable weights first in an .h5 file") {
  const Config row = readCases("custom-files.jsonl").at(0);
  const LoadOptions options{.customLayers = {customLayer<Standardize>("Standardize")}};
  const Model model = loadModel(specialFile(row.get<std::string>("file")), options);
  CHECK(mismatch(model, row) == "");
  const Scratch scratch;
  saveModel(model, scratch / "saved.h5");
  CHECK(mismatch(loadModel(scratch / "saved.h5", options), row) == "");
}

TEST_CASE("a folder may hold links to its files, as a download cache does" * doctest::skip(isWindows)) {
  const Scratch scratch;
  const detail::Archive archive{detail::Source(specialFile("keras3-lookups.keras"))};
  for (const std::string& name : archive.names()) {
    const std::filesystem::path blob = scratch / std::to_string(&name - archive.names().data());
    writeFile(blob, archive.open(name, 1 << 20).bytes());
    std::filesystem::create_directories((scratch / "model" / name).parent_path());
    std::filesystem::create_symlink(blob, scratch / "model" / name);
  }
  for (const Config& row : readCases("files.jsonl")) {
    if (row.at("file") == "keras3-lookups.keras") CHECK(mismatch(loadModel(scratch / "model"), row) == "");
  }
}

TEST_CASE("the caller can say which back end Keras 1 ran on") {
  for (const Config& row : readCases("keras1.jsonl")) {
    if (row.at("file") != "keras1-theano-video-tf.h5") continue;
    CHECK(mismatch(load(row, {.backend = Backend::Theano}), row) == "");
    CHECK(mismatch(load(row, {.backend = Backend::TensorFlow}), row) != "");
    return;
  }
  FAIL("the fixture is missing");
}

TEST_CASE("an architecture whose vocabulary is elsewhere has shapes, but does not run") {
  const Model model = loadArchitecture(specialFile("keras3-vectorizers.keras"));
  CHECK(model.outputShapes()[0] == Shape{None, 4});
  const Tensor words = Tensor::of<std::string>({1, 3}, {"a", "b", "c"});
  CHECK_REFUSES(ValueError, "has no vocabulary", model.predict({ops::slice(words, {{}, {0, 1}}), words}));

  const Scratch scratch;
  const detail::Archive archive{detail::Source(specialFile("keras3-classifier.keras"))};
  for (const char* name : {"config.json", "model.weights.h5"})
    writeFile(scratch / name, archive.open(name, 1 << 20).readAll(1 << 20));
  CHECK_REFUSES(FormatError, "only a .keras file has it",
                loadModel(scratch / "config.json", {.weights = scratch / "model.weights.h5"}));
  for (const std::string& name : archive.list("assets")) {
    std::filesystem::create_directories((scratch / name).parent_path());
    writeFile(scratch / name, archive.open(name, 1 << 20).readAll(1 << 20));
  }
  const Tensor text = Tensor::of<std::string>({1, 1}, {"the cat"});
  CHECK_CLOSE(loadModel(scratch / "").predict(text), loadModel(specialFile("keras3-classifier.keras")).predict(text));
}

TEST_CASE("a vocabulary file reads the same from any system") {
  const Strings tokens{"", "[UNK]", "a b", "é"};
  for (const char* text : {"\n[UNK]\na b\né", "\r\n[UNK]\r\na b\r\né", "\xEF\xBB\xBF\n[UNK]\na b\né\n"}) {
    CHECK(detail::parseVocabulary(text, 4) == tokens);
  }
  CHECK(detail::parseVocabulary("[UNK]\na\n\n\nb", 4) == Strings{"[UNK]", "a", "\n", "b"});
  CHECK_REFUSES(FormatError, "a token has a line break", detail::parseVocabulary("[UNK]\na\nb\nc", 3));
  CHECK_REFUSES(FormatError, "line 2 ends with a carriage return", detail::parseVocabulary("[UNK]\na\r\nb\nc", 4));
  CHECK(detail::parseVocabulary("[UNK]\n\r\nb", 3) == Strings{"[UNK]", "\r", "b"});
}

TEST_CASE("quantization other than int8 and int4 is refused by name") {
  std::string json = modelToJson(loadModel(specialFile("keras3-int8.keras")));
  json.replace(json.find(R"("mode": "int8")"), 14, R"("mode": "gptq")");
  CHECK_REFUSES(FormatError, "gptq_from_float32", modelFromJson(json));
}

TEST_CASE("arrays of strings are read and written") {
  const Tensor text = Tensor::of<std::string>({3, 1}, {"größer", "", "😀 x"});
  const std::filesystem::path original = sourcePath("tests/fixtures/arrays/text.npy");
  CHECK_CLOSE(loadNpy(original), text);
  CHECK_CLOSE(loadNpy(sourcePath("tests/fixtures/arrays/bytes.npy")), Tensor::of<std::string>({2}, {"ab", "c"}));
  const Scratch scratch;
  saveNpy(text, scratch / "text.npy");
  CHECK(readFile(scratch / "text.npy") == readFile(original));
}

}  // namespace
}  // namespace lamina::test
