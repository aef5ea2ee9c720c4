// Files that a release saved must open, whole, in every later one. These fixtures are never written again.
#include "support/support.hpp"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

/// A released file is named after the fixture of Keras that it was converted from, and so has the same answers.
Config answersFor(const std::string& stem) {
  for (const char* listing : {"models.jsonl", "files.jsonl", "keras1.jsonl", "hub.jsonl", "formats.jsonl"}) {
    for (const Config& row : readCases(listing)) {
      if (fs::path(row.at(row.contains("file") ? "file" : "name").text()).stem() == stem) return row;
    }
  }
  throw ValueError("Keras' answers for " + stem + " are missing");
}

TEST_CASE("the files of each release give Keras' numbers") {
  int count = 0;
  for (const fs::path& file : fs::recursive_directory_iterator(sourcePath("tests/fixtures/released"))) {
    if (fs::is_directory(file) || file.stem().has_extension() || file.stem() == "resumable") continue;
    INFO(file.string());
    const fs::path weights = file.extension() == ".json" ? fs::path(file).replace_extension(".weights.h5") : "";
    const std::string stem = file.stem().string();
    const Config row = answersFor(stem);
    const Tensors inputs = tensorsFrom(row.at("inputs"));
    LoadOptions options{.weights = weights};
    if (stem == "bert") options.inputShapes = Shape{2};  // its samples are pairs of texts
    CHECK_CLOSE(loadModel(file, options).predict(inputs), tensorsFrom(row.at("outputs")), 2e-5);
    ++count;
  }
  CHECK(count >= 20);
}

TEST_CASE("training resumes from a release's file as it does from the one of Keras that it was converted from") {
  for (const fs::path& release : fs::directory_iterator(sourcePath("tests/fixtures/released"))) {
    std::vector<Tensors> results;
    for (const fs::path& file : {release / "resumable.keras", specialFile("keras3-adam.keras")}) {
      Model model = loadModel(file);
      const Tensor x = noise(model.inputs()[0].shape().with(0, 4));
      model.trainOnBatch(x, ops::abs(noise(model.outputShape().with(0, 4), 2)));
      results.push_back({model.predict(x)});
    }
    CHECK_CLOSE(results[0], results[1], 0);
  }
}

}  // namespace
}  // namespace lamina::test
