// KerasHub's layers and families. To cover a new one, add a row to tests/fixtures/hub_rows.py.
#include "core/compact.hpp"
#include "files/archive.hpp"
#include "io/json.hpp"
#include "io/workspace.hpp"
#include "support/test_gpu.hpp"

#include <map>
#include <numeric>
#include <thread>

namespace lamina::test {
namespace {

using Texts = std::vector<std::string>;

std::filesystem::path hubFile(const std::string& name) { return sourcePath("tests/fixtures/hub/" + name); }

Config hubRow(const std::string& file) {
  const std::vector<Config> rows = readCases("hub.jsonl");
  return *std::ranges::find(rows, file, [](const Config& row) { return row.get<std::string>("file"); });
}

/// With pairs of texts, if the row has those.
Model hubModel(const Config& row, const std::filesystem::path& path) {
  const Tensor first = tensorsFrom(row.at("inputs"))[0];
  LoadOptions options;
  if (first.dtype() == DType::String) options.inputShapes = first.shape().slice(1);
  return loadModel(path, options);
}

Model hubModel(const Config& row) { return hubModel(row, hubFile(row.get<std::string>("file"))); }

void unpackHubFile(const std::string& name, const std::filesystem::path& folder) {
  const detail::Archive archive{detail::Source(hubFile(name))};
  for (const std::string& member : archive.names()) {
    std::filesystem::create_directories((folder / member).parent_path());
    if (!member.ends_with('/')) writeFile(folder / member, archive.open(member, 1 << 24).readAll(1 << 24));
  }
}

void replaceInFile(const std::filesystem::path& path, std::string_view old, std::string_view with) {
  std::string text = readFile(path);
  REQUIRE(text.find(old) != std::string::npos);
  writeFile(path, text.replace(text.find(old), old.size(), with));
}

void checkHubModel(const Config& row) {
  const Model model = hubModel(row);
  const Tensors inputs = tensorsFrom(row.at("inputs"));
  const Tensors expected = tensorsFrom(row.at("outputs"));
  CHECK(model.paramCount() == row.get<std::int64_t>("params"));
  CHECK(summarize(hubFile(row.get<std::string>("file"))).totalParams == model.paramCount());
  CHECK_CLOSE(model.predict(inputs), expected, 5e-5);
  CHECK_CLOSE(model.predict(inputs, {.batchSize = 1}), expected, 5e-5);
  CHECK_CLOSE(model.forward(inputs), expected, 5e-5);
  const TestGpu gpu;
  CHECK_CLOSE(model.predict(inputs, {.device = DeviceType::Cuda}), expected, 5e-5);

  Model clone = cloneModel(model);
  clone.setWeights(model.weights());
  const Scratch scratch;
  saveModel(clone, scratch / "again.keras");
  const Model again = hubModel(row, scratch / "again.keras");
  CHECK(again.className() == model.className());
  CHECK_CLOSE(again.predict(inputs), expected, 5e-5);
  if (inputs[0].dtype() == DType::String) {
    CHECK_REFUSES(ValueError, "only a .keras file", saveModel(model, scratch / "again.h5"));
    return;
  }
  saveModel(model, scratch / "again.h5");
  CHECK_CLOSE(loadModel(scratch / "again.h5").predict(inputs), expected, 5e-5);
}

TEST_CASE("KerasHub's models give its numbers, also after cloning and saving") {
  for (const Config& row : readCases("hub.jsonl")) {
    INFO(row.get<std::string>("file"));
    CHECK_NOTHROW(checkHubModel(row));
  }
}

TEST_CASE("a backbone that is cut from its class is saved as its layers") {
  const Scratch scratch;
  for (const char* file : {"llama3-bfloat16.zip", "resnet-basic.zip"}) {
    const Config row = hubRow(file);
    const Model backbone = hubModel(row);
    saveModel(Model(backbone.inputs(), backbone.outputs()), scratch / "cut.keras");
    CHECK_CLOSE(loadModel(scratch / "cut.keras").predict(tensorsFrom(row.at("inputs"))), tensorsFrom(row.at("outputs")),
                5e-5);
  }
  const Model task = loadModel(hubFile("bert.keras"));
  CHECK_REFUSES(ValueError, "only in its own task",
                saveModel(Model(task.input(), task.output()), scratch / "cut.keras"));
}

TEST_CASE("the tokenizers give KerasHub's ids") {
  int tokenizers = 0;
  for (const Config& row : readCases("hub.jsonl")) {
    if (!row.contains("ids")) continue;
    ++tokenizers;
    const Model model = hubModel(row);
    const auto ids = row.get<std::vector<std::vector<std::int32_t>>>("ids");
    for (std::size_t index = 0; const std::string& text : row.get<Texts>("texts")) {
      INFO(row.get<std::string>("file"), " ", text);
      CHECK(hub::tokenize(model, text) == ids[index++]);
    }
    CHECK_REFUSES(ValueError, "not in UTF-8", hub::tokenize(model, "caf\xE9"));
  }
  CHECK(tokenizers == 5);
  std::string marks = "a";
  for (int count = 0; count < 600; ++count) marks += "\u0301\u0316";
  CHECK_REFUSES(ValueError, "combining marks", hub::tokenize(loadModel(hubFile("bert.keras")), marks));
}

TEST_CASE("a classifier runs only the steps that its texts need, but a Session has them all") {
  const Config row = hubRow("distil-bert.zip");
  const Model model = hubModel(row);
  const Tensor texts = tensorsFrom(row.at("inputs"))[0];
  const Model ids(model.input(), model.layer("preprocessor").outputSymbols().back());
  CHECK(ids.predict(ops::sliceAxis(texts, 0, {2})).shape() == Shape{1, 8});
  CHECK(ids.predict(Tensor::of<std::string>({1}, {std::string(99, '.')})).shape() == Shape{1, 40});
  Session session(model, {.inputShapes = {texts.shape()}});
  session.setInput(0, texts);
  session.run();
  CHECK_CLOSE(session.outputTensor(0), tensorsFrom(row.at("outputs"))[0], 5e-5);
}

TEST_CASE("a task takes a step as KerasHub's does, with its own loss") {
  for (const Config& row : readCases("hub.jsonl")) {
    if (!row.contains("trained")) continue;
    INFO(row.get<std::string>("file"));
    Model model = hubModel(row);
    CompileOptions options = model.compileOptions();
    CHECK(options.optimizer.value().className() == "Adam");
    options.optimizer = SGD({.learningRate = 0.03125});
    model.compile(options);
    const Tensors inputs = tensorsFrom(row.at("inputs"));
    const Tensors targets = row.contains("targets") ? tensorsFrom(row.at("targets")) : Tensors();
    CHECK(model.trainOnBatch(inputs, targets).at("loss") == doctest::Approx(row.get<double>("loss")).epsilon(1e-4));
    CHECK_CLOSE(model.predict(inputs), tensorsFrom(row.at("trained")), 5e-4);
  }
}

TEST_CASE("LoRA trains only the queries, the values and the head, and is saved in the kernels") {
  const Config row = hubRow("distil-bert.zip");
  Model model = hubModel(row);
  const Tensor texts = tensorsFrom(row.at("inputs"))[0];
  const std::int64_t head = model.paramCount() - hub::backboneOf(model).paramCount();
  hub::enableLora(model, 2);
  // Two layers have two kernels each, of 12 features by 3 heads by 4. As in KerasHub, their biases train too.
  CHECK(model.trainableParamCount() == head + 4 * (12 * 3 * 2 + 2 * 4 + 3 * 4));
  model.layer("pooled_dense").setTrainable(false);
  model.layer("logits").setTrainable(false);
  model.compile({Adam({.learningRate = 0.01}), losses::SparseCategoricalCrossentropy({.fromLogits = true})});
  const Tensor labels = Tensor::of<std::int32_t>({3}, {0, 1, 0});
  const History history = model.fit(texts, labels, {.epochs = 10, .verbose = false});
  CHECK(history.at("loss").back() < history.at("loss").front());

  const Scratch scratch;
  saveModel(model, scratch / "tuned.keras");
  Model again = loadModel(scratch / "tuned.keras");
  CHECK_CLOSE(again.predict(texts), model.predict(texts));
  CHECK(again.trainableParamCount() == row.get<std::int64_t>("params"));
  CHECK_NOTHROW(again.trainOnBatch(texts, labels));
}

TEST_CASE("greedy decoding gives KerasHub's texts, alone or in a batch, and beside other threads") {
  for (const char* file : {"gpt2.zip", "llama3.keras"}) {
    INFO(std::string(file));
    const auto wanted = hubRow(file).get<Config>("generation");
    const auto prompts = wanted.get<Texts>("prompts");
    const Model model = loadModel(hubFile(file));
    const hub::GenerateOptions greedy{.maxLength = wanted.get<int>("length"), .sampler = hub::Sampler::Greedy};
    Texts alone;
    std::jthread other([&] {
      for (const std::string& prompt : prompts) alone.push_back(hub::generate(model, prompt, greedy));
    });
    CHECK(hub::generate(model, prompts, greedy) == wanted.get<Texts>("texts"));
    other.join();
    CHECK(alone == wanted.get<Texts>("texts"));
  }
}

TEST_CASE("tokens are streamed as whole characters, until a stop token or the callback ends the text") {
  const Model model = loadModel(hubFile("llama3.keras"));
  std::vector<std::int32_t> ids;
  std::string streamed;
  hub::GenerateOptions options{
      .maxLength = 60, .temperature = 9, .k = 64, .seed = 3, .stopTokenIds = ids, .stripPrompt = true};
  options.onToken = [&](const hub::GeneratedToken& token) {
    ids.push_back(token.id);
    CHECK(token.text == (streamed += token.added));
    return true;
  };
  const std::string text = hub::generate(model, "", options);
  CHECK(text == streamed);
  CHECK(ids.size() == 59);
  CHECK_MENTIONS(text, "\uFFFD");
  CHECK_NOTHROW(hub::tokenize(model, text));

  std::size_t count = 0;
  options.onToken = [&](const hub::GeneratedToken& token) {
    CHECK(token.id == ids[count]);
    return ++count < 7;
  };
  hub::generate(model, "", options);
  CHECK(count == 7);
  count = 0;
  options.stopTokenIds = {ids[3]};
  hub::generate(model, "", options);
  CHECK(std::cmp_equal(count, std::ranges::find(ids, ids[3]) - ids.begin() + 1));

  CHECK_REFUSES(ValueError, "leaves no room", hub::generate(model, "raft raft raft", {.maxLength = 3}));
  CHECK_REFUSES(ValueError, "not in UTF-8", hub::generate(model, {"raft", "\xFF"}, {.maxLength = 9}));
  CHECK_REFUSES(ValueError, "temperature", hub::generate(model, "", {.temperature = 0}));
  CHECK_REFUSES(ValueError, "300 positions", hub::generate(loadModel(hubFile("gpt2.zip")), "", {.maxLength = 301}));
  CHECK_REFUSES(ValueError, "causal language", hub::generate(loadModel(hubFile("bert.keras")), ""));
}

TEST_CASE("the samplers draw from the likeliest tokens, in proportion") {
  constexpr int draws = 1000;
  const Model model = loadModel(hubFile("gpt2.zip"));
  const Tensor first = ops::slice(model.predict(Tensor::of<std::string>({1}, {""})), {{}, {0, 1}});
  const ValuesAndIndices likeliest = ops::topK(ops::softmax(first / 0.5F), 3);
  const std::span<const float> shares = likeliest.values.values();
  const auto check = [&](hub::GenerateOptions options, std::size_t kept) {
    std::map<std::int32_t, double> counts;
    options.maxLength = 2;
    options.temperature = 0.5F;
    options.seed = 1;
    options.onToken = [&](const hub::GeneratedToken& token) { return ++counts[token.id] > 0; };
    hub::generate(model, Texts(draws), options);
    CHECK(counts.size() == kept);
    const double total = std::reduce(shares.begin(), shares.begin() + static_cast<int>(kept));
    for (std::size_t place = 0; place < kept; ++place) {
      CHECK(std::abs(counts[likeliest.indices.values<std::int32_t>()[place]] / draws - shares[place] / total) < 0.06);
    }
  };
  check({.sampler = hub::Sampler::TopK, .k = 3}, 3);
  check({.sampler = hub::Sampler::TopP, .p = shares[0] + shares[1] / 2}, 2);
  check({.sampler = hub::Sampler::TopP, .k = 1, .p = 1}, 1);
}

TEST_CASE("bfloat16 weights stay so, and generating takes narrow ones without calibration") {
  const Config row = hubRow("llama3-bfloat16.zip");
  const Model backbone = hubModel(row);
  CHECK(detail::halfElements(backbone.weights().at("token_embedding/embeddings")) != nullptr);
  CHECK_CLOSE(backbone.predict(tensorsFrom(row.at("inputs")), {.precision = ComputePrecision::BFloat16}),
              tensorsFrom(row.at("outputs")), 5e-2);

  const Model model = loadModel(hubFile("gpt2.zip"));
  const Tensor scores = ops::slice(model.predict(Tensor::of<std::string>({1}, {""})), {{}, {0, 1}});
  const auto [least, most] = std::ranges::minmax(scores.values());
  for (const ComputePrecision precision : {ComputePrecision::BFloat16, ComputePrecision::Int8}) {
    float chosen = least;
    const auto note = [&](const hub::GeneratedToken& token) {
      chosen = scores.values()[token.id];
      return false;
    };
    hub::generate(model, "", {.sampler = hub::Sampler::Greedy, .onToken = note, .precision = precision});
    CHECK(most - chosen < (most - least) / 30);
  }
}

TEST_CASE("a preset becomes its backbone, a new classifier or a language model") {
  const Scratch scratch;
  unpackHubFile("distil-bert.zip", scratch / "bert");
  const Model saved = loadModel(scratch / "bert");
  CHECK(loadModel(scratch / "bert", {.preset = {.task = hub::Task::Backbone}}).className() == "DistilBertBackbone");
  std::filesystem::remove(scratch / "bert/task.weights.h5");
  CHECK_REFUSES(FormatError, "task.weights.h5", loadModel(scratch / "bert"));
  for (const char* file : {"task.json", "preprocessor.json"}) std::filesystem::remove(scratch / "bert" / file);
  const Model fresh = loadModel(scratch / "bert", {.preset = {.numClasses = 5}});
  CHECK(fresh.predict(Tensor::of<std::string>({1}, {"raft"})).shape() == Shape{1, 5});
  CHECK_CLOSE(hub::backboneOf(fresh).weights().begin()->second, hub::backboneOf(saved).weights().begin()->second, 0);
  CHECK_REFUSES(Error, "generates no text", loadModel(scratch / "bert", {.preset = {.task = hub::Task::CausalLM}}));
  CHECK_REFUSES(Error, "only a preset", loadModel(hubFile("bert.keras"), {.preset = {.numClasses = 5}}));
  CHECK_REFUSES(Error, "not one of KerasHub's", loadModel(hubFile("positions.keras"), {.preset = {.numClasses = 5}}));
}

TEST_CASE("what lamina lacks of KerasHub is refused by name") {
  const auto refusalAfter = [](const char* file, std::string_view old, std::string_view with) {
    const Scratch scratch;
    unpackHubFile("distil-bert.zip", scratch / "preset");
    replaceInFile(scratch / "preset" / file, old, with);
    return messageOf<FormatError>([&] { loadModel(scratch / "preset"); });
  };
  const std::string family = refusalAfter("config.json", "\"DistilBertBackbone", "\"GemmaBackbone");
  CHECK_MENTIONS(family, "GemmaBackbone");
  CHECK_MENTIONS(family, "keras.Model(backbone.input, backbone.output)");
  CHECK_MENTIONS(refusalAfter("task.json", "\"DistilBertTextClassifier\"", "\"DistilBertMaskedLM\""),
                 "DistilBertMaskedLM");
  CHECK_MENTIONS(refusalAfter("task.json", "\"num_heads\"", "\"sparsity\": 2, \"num_heads\""), "sparsity");
  CHECK_MENTIONS(refusalAfter("task.json", "\"num_layers\": 2", "\"num_layers\": 2000000"), "limited to 1000");
  CHECK_MENTIONS(refusalAfter("assets/tokenizer/vocabulary.txt", "[SEP]", "[STOP]"), "[SEP]");

  const Scratch scratch;
  unpackHubFile("gpt2.zip", scratch / "preset");
  writeFile(scratch / "preset/assets/tokenizer/merges.txt", "");
  CHECK_REFUSES(FormatError, "no merges", loadModel(scratch / "preset"));
}

TEST_CASE("KerasHub's layers work from C++, and refuse the call options of others") {
  const Symbol ids = Input({None}, {.dtype = DType::Int32});
  const Symbol x = hub::TokenAndPositionEmbedding(9, 6, 4, {.maskZero = true})(ids);
  const Symbols encoded = hub::TransformerEncoder(5, 2).invoke({x}, {.returnAttentionScores = true});
  const Model model(ids, {encoded[1], GlobalAveragePooling1D()(x), hub::TransformerDecoder(5, 2)({x, encoded[0]})});
  const Tensors given{Tensor::of<std::int32_t>({1, 3}, {4, 2, 0})};
  const Tensors results = model.predict(given);
  CHECK_CLOSE(ops::sum(ops::slice(results[0], {{}, {}, {0, 2}, {0, 2}}), {-1}), Tensor::full({1, 2, 2}, 1));
  const Scratch scratch;
  saveModel(model, scratch / "own.keras");
  CHECK_CLOSE(loadModel(scratch / "own.keras").predict(given), results);

  CHECK_REFUSES(ShapeError, "6 positions", model.predict(Tensors{Tensor::zeros({1, 7})}));
  CHECK_REFUSES(ValueError, "no startIndex", hub::TransformerEncoder(5, 2)(x, {.startIndex = 1}));
  CHECK_REFUSES(ValueError, "KerasHub's layers", MultiHeadAttention(2, 2)({x, x}, {.paddingMask = ids}));
}

TEST_CASE_FIXTURE(Workspace, "the command line generates from a preset, and fine-tunes it") {
  unpackHubFile("gpt2.zip", *this / "gpt2");
  for (const char* file : {"task.json", "preprocessor.json"}) std::filesystem::remove(*this / "gpt2" / file);
  const auto wanted = hubRow("gpt2.zip").get<Config>("generation");
  const auto texts = wanted.get<Texts>("texts");
  const std::string greedy =
      fmt::format("generate gpt2 --sampler greedy --max-length {} --prompt ''", wanted.get<int>("length"));
  CHECK(run(greedy).out == texts[1] + '\n');
  CHECK(detail::parseJson(run(greedy + " --prompt '' --json").out).config().get<Texts>("texts") == Texts(2, texts[1]));
  checkFails("generate gpt2 --prompt 'raft raft' --max-length 2", 1, "leaves no room");
  checkFails("generate gpt2 --prompt raft --stop 'raft raft'", 2, "one token");

  writeFile(*this / "lines.txt", "The otter floats\nthe raft drifts\n");
  REQUIRE(run("fit gpt2 --task causal-lm --sequence-length 9 --lora-rank 2 --input lines.txt --output tuned.keras")
              .status == 0);
  CHECK(run("generate tuned.keras --prompt The --seed 1").out.starts_with("The"));
}

}  // namespace
}  // namespace lamina::test
