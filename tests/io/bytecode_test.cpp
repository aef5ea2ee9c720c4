// Lambda layers in files, with the bytecode of each Python.
#include <lamina/lamina.h>

#include "io/json.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

/// As tf.keras saves one.
std::string modelWithCode(const std::string& code, const Config& arguments = {}, const Shape& input = {None, 3, 4}) {
  const Config lambda{{"name", "step"},
                      {"batch_input_shape", input},
                      {"function", ConfigValue::List{code, {}, {}}},
                      {"function_type", "lambda"},
                      {"arguments", arguments}};
  const ConfigValue::List layers(1, Config{{"class_name", "Lambda"}, {"config", lambda}});
  return detail::writeJson(Config{{"class_name", "Sequential"},
                                  {"keras_version", "2.15.0"},
                                  {"config", Config{{"name", "model"}, {"layers", layers}}}});
}

std::vector<std::string> codesOf(const std::string& name) {
  const std::vector<Config> rows = readCases("lambdas.jsonl");
  return std::ranges::find(rows, name, [](const Config& row) { return row.get<std::string>("name"); })
      ->get<std::vector<std::string>>("codes");
}

TEST_CASE("a Merge of Keras 1 may have a function as its mode") {
  const std::string json = R"({"class_name": "Model", "keras_version": "1.2.2", "config": {"name": "m", "layers": [
      {"class_name": "InputLayer", "name": "a", "config": {"name": "a", "batch_input_shape": [null, 2]}, "inbound_nodes": []},
      {"class_name": "InputLayer", "name": "b", "config": {"name": "b", "batch_input_shape": [null, 2]}, "inbound_nodes": []},
      {"class_name": "Merge", "name": "c", "inbound_nodes": [[["a", 0, 0], ["b", 0, 0]]],
       "config": {"name": "c", "mode_type": "lambda", "output_mask": null, "mode": )" +
                           detail::writeJson(codesOf("pair")[0]) +
                           R"(}}], "input_layers": [["a", 0, 0], ["b", 0, 0]], "output_layers": [["c", 0, 0]]}})";
  CHECK_CLOSE(modelFromJson(json).predict({Tensor({1, 2}, {5, 3}), ramp({1, 2})})[0], Tensor({1, 2}, {3, -1}));
}

TEST_CASE("the bytecode of every Python gives the numbers of its source, or is refused with the cause") {
  for (const Config& row : readCases("lambdas.jsonl")) {
    for (int version = 0; const std::string& code : row.get<std::vector<std::string>>("codes")) {
      ++version;
      INFO(row.get<std::string>("name"), " from Python number ", version);
      const std::string json = modelWithCode(code, row.get<Config>("arguments", {}));
      if (!row.contains("tensors")) {
        CHECK_REFUSES(FormatError, row.get<std::string>("name"), modelFromJson(json));
        continue;
      }
      CHECK_NOTHROW([&] {
        const Tensors tensors = tensorsFrom(row.at("tensors"));
        const Tensors expected(tensors.begin() + 1, tensors.end());
        const Model model = modelFromJson(json);
        CHECK_CLOSE(model.forward(Tensors{tensors[0]}), expected);
        if (version > 1) return;
        const std::string saved = modelToJson(model);
        const bool loopsOverBatch = row.get<std::string>("name").ends_with("cumprod(x)");
        CHECK_EQ(saved.find("lamina_setting") != std::string::npos, loopsOverBatch);
        CHECK_CLOSE(modelFromJson(saved).forward(Tensors{tensors[0]}), expected);
      }());
    }
  }
}

TEST_CASE("a definition gives a Lambda its constant, and the summary shows its formula") {
  const Model model = modelFromJson(modelWithCode(codesOf("'width'").back()), {.definitions = {{"width", 2}}});
  CHECK_CLOSE(model.predict(ramp({1, 3, 4})), ramp({1, 2, 4}));
  CHECK_MENTIONS(model.summary(), "step: x[:, :2]");
}

TEST_CASE("C gives a Lambda its constant too") {
  const std::string json = modelWithCode(codesOf("'width'").back());
  const Scratch folder;
  saveWeights(modelFromJson(json, {.definitions = {{"width", 2}}}), folder / "none.weights.h5");
  const std::unique_ptr<lamina_load_options, decltype(&lamina_load_options_free)> options(lamina_load_options_new(),
                                                                                          lamina_load_options_free);
  REQUIRE(lamina_load_options_define(options.get(), "width", 2) == LAMINA_OK);
  REQUIRE(lamina_load_options_set_weights(options.get(), (folder / "none.weights.h5").string().c_str()) == LAMINA_OK);
  const std::unique_ptr<lamina_model, decltype(&lamina_model_free)> model(
      lamina_model_load_bytes_with(json.data(), json.size(), options.get()), lamina_model_free);
  REQUIRE_MESSAGE(model, std::string(lamina_last_error()));
  CHECK(lamina_model_output_type(model.get(), 0).shape[1] == 2);
}

TEST_CASE("a Lambda that no op nodes can stand for is saved with its code") {
  const Model model = modelFromJson(modelWithCode(codesOf("K.cumprod(x)").back()));
  const std::string saved = modelToJson(model);
  CHECK_MENTIONS(saved, "lamina_setting");
  CHECK_CLOSE(modelFromJson(saved).predict(Tensor::full({2, 3, 4}, 3)),
              ops::concatenate({Tensor::full({1, 3, 4}, 3), Tensor::full({1, 3, 4}, 9)}));
}

TEST_CASE("damaged bytecode gives an error or a model, and never a crash") {
  const std::vector<std::string> codes = codesOf("loops");
  forAll(300, [&]() -> std::string {
    std::string code = codes.at(pick(0, static_cast<int>(codes.size()) - 1));
    code[pick(0, static_cast<int>(code.size()) / 2)] = static_cast<char>(pick('A', 'Z'));
    const std::string outcome = messageOf<FormatError>([&] { modelFromJson(modelWithCode(code)); });
    return outcome == "nothing was thrown" || outcome.find("'step'") != std::string::npos ? "" : outcome;
  });
}

}  // namespace
}  // namespace lamina::test
