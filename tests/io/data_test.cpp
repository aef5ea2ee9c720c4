// Tables, folders and series as training data, and images and tables as output.
#include "io/json.hpp"
#include "io/workspace.hpp"

namespace lamina::test {
namespace {

Table tableOf(std::string_view content, const CsvOptions& options = {}) {
  const Scratch scratch;
  writeFile(scratch / "t.csv", content);
  return loadCsv(scratch / "t.csv", options);
}

TEST_CASE("a table is the same however it was saved") {
  for (const char* content :
       {"name,x,n\n\"a, \"\"é\"\"\",1.5,7\nb,-2,16777217\n",
        "\xEF\xBB\xBFname,x,n\r\n\"a, \"\"é\"\"\",1.5,7\r\nb,-2,16777217", "name;x;n\ra, \"é\";1,5;7\rb;-2;16777217\r",
        "sep=;\r\nname;x;n\r\na, \"é\";1.5;7\r\nb;-2;16777217\r\n",
        "name\tx\tn\na, \"é\"\t+15e-1\t7.0\nb\t-2\t16777217\n",
        "\n\"name\", \"x\", \"n\"\n\n\"a, \"\"é\"\"\", \"1.5\", 7\n,,\n  \nb , -2 , 16777217\n\n"}) {
    CAPTURE(content);
    const Table table = tableOf(content);
    CHECK(table.columns() == std::vector<std::string>{"name", "x", "n"});
    CHECK(table.strings("name").toVector<std::string>() == std::vector<std::string>{"a, \"é\"", "b"});
    CHECK_CLOSE(table.numbers({"x"}), Tensor({2, 1}, {1.5F, -2}));
    CHECK(table.integers({"n"}).toVector<std::int64_t>() == std::vector<std::int64_t>{7, 16777217});
  }
  CHECK_CLOSE(tableOf("1,2\n3,4\n").numbers({"1", "0"}), Tensor({2, 2}, {2, 1, 4, 3}));
  CHECK(tableOf("0,1\n3,4\n", {.hasHeader = true}).rowCount() == 1);
  CHECK(tableOf("a\n\"two\r\nlines\"\n").strings("a").values<std::string>()[0] == "two\r\nlines");
}

TEST_CASE("a bad table is refused with the place of its fault") {
  CHECK_REFUSES(FormatError, "row 4, column 'b': expected a number, but got 'n/a'",
                tableOf("a,b\r\n1,2\r\n\r\n3,n/a").numbers());
  CHECK_REFUSES(FormatError, "row 2, column 'a': expected a number, but the cell is empty",
                tableOf("a,b\n,2").numbers());
  for (const char* cell : {"nan", "1e99", "\"1,500\"", "1 2", "0x1"}) {
    CHECK_REFUSES(FormatError, "row 2", tableOf(fmt::format("a,b\n1,{}", cell)).numbers());
  }
  CHECK_REFUSES(FormatError, "decimal comma", tableOf("a;b\n1,5;1.500").numbers());
  CHECK_REFUSES(FormatError, "a whole number", tableOf("a\n1.5").integers());
  CHECK_REFUSES(FormatError, "row 3 has 1 cell", tableOf("a,b\n1,2\n3"));
  CHECK_REFUSES(FormatError, "a quote after row 2", tableOf("a,b\n1,2\n3,\"4\n5,6"));
  CHECK_REFUSES(FormatError, "could be parted by", tableOf("1,5;2\n3,5;4"));
  CHECK_REFUSES(FormatError, "could be a sample or", tableOf("0,1\n3,4"));
  CHECK_REFUSES(FormatError, "line 2 is not text in UTF-8", tableOf("a\ncaf\xE9"));
  CHECK_REFUSES(FormatError, "2 columns are named", tableOf("a,a\n1,2").numbers({"a"}));
  CHECK_REFUSES(ValueError, "Did you mean 'price'?", tableOf("price\n1").numbers({"prize"}));
}

TEST_CASE("an image is saved with its own values, in any scale") {
  const Scratch scratch;
  const Tensor pixels = ramp({2, 3, 3}) + 100;
  for (const PixelScale scale : {PixelScale::ZeroTo255, PixelScale::ZeroToOne, PixelScale::MinusOneToOne,
                                 PixelScale::Caffe, PixelScale::Torch}) {
    saveImage(prepareImage(pixels, {.scale = scale, .dataFormat = DataFormat::ChannelsFirst}), scratch / "a.PNG",
              {scale, DataFormat::ChannelsFirst});
    CHECK_CLOSE(loadImage(scratch / "a.PNG"), pixels);
  }
  saveImage(Tensor({1, 4}, {-9, 0.4F, 7.6F, 300}), scratch / "grey.png");
  CHECK(loadImage(scratch / "grey.png", {.channels = 1}).toVector() == std::vector<float>{0, 0, 8, 255});
  const ImageOptions nearest{.width = 2, .channels = 1, .interpolation = Interpolation::Nearest};
  CHECK(loadImage(scratch / "grey.png", nearest).toVector() == std::vector<float>{0, 255});
  saveImage(Tensor::full({8, 8, 3}, 90), scratch / "flat.jpg");
  CHECK_CLOSE(loadImage(scratch / "flat.jpg"), Tensor::full({8, 8, 3}, 90), 0.02);
  CHECK_REFUSES(ValueError, "NaN", saveImage(pixels * NAN, scratch / "b.png"));
  CHECK_REFUSES(ValueError, "must end with", saveImage(pixels, scratch / "b.tif"));
  CHECK_REFUSES(ShapeError, "(2, 3, 2)", saveImage(ramp({2, 3, 2}), scratch / "b.png"));
}

/// Image i has the value i, and is of the class "high" from 5 on.
void writeClassFolders(const std::filesystem::path& root) {
  for (int value = 0; value < 10; ++value) {
    const std::filesystem::path folder = root / (value < 5 ? "low" : "high/deeper");
    std::filesystem::create_directories(folder);
    saveImage(Tensor::full({1 + value, 2}, static_cast<float>(value)), folder / fmt::format("{}.png", value));
  }
  std::filesystem::create_directory(root / ".ipynb_checkpoints");
  writeFile(root / "low/._0.png", "a resource fork");
  writeFile(root / "low/Thumbs.db", "thumbnails");
}

/// The images of one epoch, whose labels it checks.
std::vector<float> valuesIn(SampleSet& samples, int epoch) {
  std::vector<float> values;
  samples.startEpoch(epoch);
  for (std::int64_t index = 0; index < samples.batchCount(); ++index) {
    const Batch batch = samples.batch(index);
    const Tensor own = ops::round(ops::reshape(batch.inputs[0], {-1}));
    CHECK_CLOSE(batch.targets[0], ops::cast(ops::less(own, 5), DType::Int32));
    std::ranges::copy(own.values(), std::back_inserter(values));
  }
  return values;
}

TEST_CASE("a folder of classes is shuffled by its seed, and split in the same way every time") {
  const Scratch scratch;
  writeClassFolders(scratch / "data");
  const auto open = [&](ImageDatasetOptions options) {
    options.image = {1, 1, 1};
    options.batchSize = 3;
    return imageDatasetFromDirectory(scratch / "data", options);
  };
  SampleSet sorted = open({.shuffle = false});
  CHECK(sorted.classNames() == std::vector<std::string>{"high", "low"});
  CHECK(valuesIn(sorted, 0) == std::vector<float>{5, 6, 7, 8, 9, 0, 1, 2, 3, 4});
  SampleSet shuffled = open({.seed = 1});
  SampleSet again = shuffled;
  CHECK(valuesIn(shuffled, 1) == valuesIn(again, 1));
  CHECK(valuesIn(shuffled, 2) != valuesIn(again, 1));

  auto [training, validation] = open({}).split(0.3);
  SampleSet otherValidation = open({}).split(0.3).second;
  std::vector<float> all = valuesIn(validation, 0);
  CHECK(all.size() == 3);
  CHECK(all == valuesIn(otherValidation, 5));
  std::ranges::copy(valuesIn(training, 0), std::back_inserter(all));
  CHECK(std::ranges::is_permutation(all, valuesIn(sorted, 0)));

  const Batch first =
      open({.labelMode = LabelMode::Categorical, .classNames = {"low", "high"}, .shuffle = false}).batch(1);
  CHECK(first.targets[0].toVector() == std::vector<float>{1, 0, 1, 0, 0, 1});
  writeFile(scratch / "data/low/9.png", "damaged");
  sorted = open({.shuffle = false});
  sorted.batch(2);
  CHECK_REFUSES(FormatError, "9.png", sorted.batch(3));
  CHECK_REFUSES(FormatError, "no .txt files", textDatasetFromDirectory(scratch / "data"));
}

TEST_CASE("windows of a series, and padded sequences, are Keras'") {
  SampleSet windows = timeseriesDataset(ramp({9}), ramp({6}) * 10, 2, {.sequenceStride = 2, .samplingRate = 3});
  CHECK_CLOSE(windows.batch(0).inputs[0], Tensor({3, 2}, {1, 4, 3, 6, 5, 8}));
  CHECK(windows.batch(0).targets[0].toVector() == std::vector<float>{10, 30, 50});
  CHECK(windows.split(0.4).second.batch(0).targets[0].toVector() == std::vector<float>{50});
  CHECK_THROWS_AS(timeseriesDataset(ramp({2}), {}, 3), ShapeError);

  const auto padded = [](const PadSequencesOptions& options) {
    return padSequences({{1, 2, 3}, {4}, {}}, options).toVector<int>();
  };
  CHECK(padded({}) == std::vector{1, 2, 3, 0, 0, 4, 0, 0, 0});
  CHECK(padded({.maxlen = 2}) == std::vector{2, 3, 0, 4, 0, 0});
  CHECK(padded({2, SequenceEnd::Post, SequenceEnd::Post, -1}) == std::vector{1, 2, 4, -1, -1, -1});
}

TEST_CASE_FIXTURE(Workspace, "the commands take a folder, and write tables and images") {
  writeClassFolders(*this / "data");
  Model model = Sequential({1, 1, 1}).add(Flatten()).add(Dense(1, {.activation = "sigmoid", .name = "=low"}));
  model.setWeights({Tensor::full({1, 1}, -10), Tensor::full({1}, 45)});
  model.compile({.optimizer = "sgd", .loss = "binary_crossentropy", .metrics = {"accuracy"}});
  saveModel(model, *this / "c.keras");
  CHECK_MENTIONS(run("evaluate c.keras --input data --scale 0..255").out, "accuracy: 1\n");
  const Result fitted =
      run("fit c.keras --input data --scale 0..255 --validation-split 0.2 --class-weights 0,0 -o d.keras --json");
  CHECK_MENTIONS(fitted.err, "10 files of these classes, from 0 on: high, low");
  const Config history = detail::parseJson(fitted.out).config().at("history").config();
  CHECK(history.get<std::vector<double>>("loss")[0] == 0);
  CHECK(history.get<std::vector<double>>("val_accuracy")[0] == 1);

  writeFile(*this / "labels.txt", "high\nlow\n");
  CHECK_MENTIONS(run("predict c.keras data --scale 0..255 --labels labels.txt --top 1 --batch-size 4 -o y.csv").out,
                 "data/low/0.png\n    1.0000      1  low\n");
  const Table scores = loadCsv(*this / "y.csv");
  CHECK(scores.columns() == std::vector<std::string>{"sample", "'=low"});
  CHECK(scores.strings("sample").values<std::string>()[9] == "data/low/4.png");
  CHECK(scores.numbers({"'=low"}).values()[9] == doctest::Approx(1 / (1 + std::exp(-5))));

  saveModel(Sequential({None, None, 1}).add(Identity()), *this / "same.keras");
  CHECK(run("predict same.keras data/low/3.png -o out.png").status == 0);
  CHECK_CLOSE(loadImage(*this / "out.png"), Tensor::full({4, 2, 3}, 3));
  checkFails("predict c.keras data -o all.png", 1, "can hold one image");
}

TEST_CASE_FIXTURE(Workspace, "the commands take a table's columns by name, and never its header for a sample") {
  writeFile(*this / "t.csv", "note;u;v;y\n=1+1;1,5;2;3\nplain;4;8;12\n");
  Model sum = Sequential({2}).add(Dense(1, {.kernelInitializer = "ones", .name = "sum"}));
  sum.compile({.loss = "mae"});
  saveModel(sum, *this / "sum.keras");
  CHECK(run("evaluate sum.keras --input t.csv:u,v --target t.csv:y").out == "loss: 0.25\n");
  CHECK(run("predict sum.keras t.csv:u,v -o y.csv").status == 0);
  CHECK(readFile(*this / "y.csv") == "sum\n3.5\n12\n");
  checkFails("predict sum.keras t.csv", 1, "row 2, column 'note'");
  checkFails("predict sum.keras t.csv:u,v -o t.csv", 2, "would overwrite");

  saveModel(Sequential(Input({1}, {.dtype = DType::String})).add(Identity({.name = "echo"})), *this / "text.keras");
  checkFails("predict text.keras t.csv", 1, "one column of text");
  CHECK(run("predict text.keras t.csv:note -o y.csv").status == 0);
  CHECK(readFile(*this / "y.csv") == "echo\n'=1+1\nplain\n");
  CHECK(run("predict text.keras t.csv:note --echo --batch-size 1").out ==
        "echo (2, 1)\n\"=1+1\"  =1+1\n\"plain\"  plain\n");
  for (const std::string text : {"{}", "[[aa]]"})
    CHECK_MENTIONS(run("predict text.keras --text='" + text + "'").out, text);
  CHECK(run("predict text.keras --text '[a, b]' --text ''").out == "echo (2, 1)\n\"[a, b]\"  [a, b]\n\"\"  \n");
  checkFails("predict sum.keras --text a", 2, "one input is a string");
}

TEST_CASE_FIXTURE(Workspace, "predict gives JSON, also for images of mixed sizes, and fit draws its curves") {
  writeClassFolders(*this / "data");
  saveModel(Sequential({None, None, 1}).add(GlobalMaxPooling2D({.name = "peak"})), *this / "any.keras");
  CHECK(detail::parseJson(run("predict any.keras data/low/1.png data/low/4.png --scale 0..255 --json").out) ==
        detail::parseJson(R"({"samples": ["data/low/1.png", "data/low/4.png"],
            "outputs": [{"name": "peak", "shape": [2, 1], "dtype": "float32", "values": [[1.0], [4.0]]}]})"));
  writeFile(*this / "labels.txt", "left\nright\n");
  CHECK_MENTIONS(run("predict m.keras --input a.npy --input b.npy --labels labels.txt --top 1 --json").out,
                 "\"right\"");

  Model line = Sequential({2}).add(Dense(2));
  line.compile({.loss = "mse", .metrics = {metrics::R2Score({.name = "<b>&"})}});
  saveModel(line, *this / "line.keras");
  saveNpy(noise({8, 2}), *this / "x.npy");
  const std::string fit =
      "fit line.keras --input x.npy --target x.npy --epochs 3 --validation-split 0.5 -o l.keras --plot ";
  CHECK(run(fit + "curves.svg").status == 0);
  CHECK_MENTIONS(readFile(*this / "curves.svg"), ">&lt;b&gt;&amp; (dashed: validation)<");
  checkFails(fit + "curves.pdf", 2, ".svg");
}

}  // namespace
}  // namespace lamina::test
