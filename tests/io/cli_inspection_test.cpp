// The real executable's commands for looking into a model.
#include "io/json.hpp"
#include "workspace.hpp"

#include <ranges>

namespace lamina::test {
namespace {

using detail::parseJson;

class Examples : public Workspace {
 public:
  Examples() {
    for (const char* name :
         {"unet.json", "lambda.json", "fashion.keras", "fashion.npy", "fashion.png", "fashion.txt"}) {
      std::filesystem::copy(sourcePath("examples") / name, *this / name);
    }
  }

  Config json(std::string_view arguments) const { return parseJson(run(arguments).out).config(); }
};

TEST_CASE_FIXTURE(Examples, "summary") {
  const std::string table = formatTable(summarize(*this / "m.keras"));
  CHECK(run("summary m.keras").out == table);
  CHECK(run("summary - < m.keras").out == table);
  CHECK(run("summary - < unet.json").out == run("summary unet.json").out);
  checkFails("summary - < /dev/null", 1, "standard input: the file is empty");
  for (const auto line : std::views::split(run("summary unet.json", "COLUMNS=50").out, '\n')) CHECK(line.size() <= 50);

  Config report = json("summary m.keras --json --input-shape a=1");
  CHECK(report.at("saved_by") == fmt::format("lamina {}", version()));
  report.erase("saved_by");
  CHECK(report == parseJson(R"({
      "name": "m", "total_params": 0, "trainable_params": 0, "weight_bytes": 0, "batch_size": 1, "activation_bytes": 24, "flops": 0,
      "inputs": [{"name": "a", "shape": [null, 1], "dtype": "float32"}, {"name": "b", "shape": [null, 2], "dtype": "float32"}],
      "outputs": [{"name": "rest", "shape": [null, 2], "dtype": "float32"}, {"name": "echo", "shape": [null, 1], "dtype": "float32"}],
      "layers": [{"name": "a", "class_name": "InputLayer", "output_shapes": [[null, 1]], "params": 0, "inbound": [], "flops": 0},
                 {"name": "b", "class_name": "InputLayer", "output_shapes": [[null, 2]], "params": 0, "inbound": [], "flops": 0},
                 {"name": "rest", "class_name": "Subtract", "output_shapes": [[null, 2]], "params": 0, "inbound": ["a", "b"], "flops": 0},
                 {"name": "echo", "class_name": "Identity", "output_shapes": [[null, 1]], "params": 0, "inbound": ["a"], "flops": 0}],
      "problems": [], "hints": []})")
                      .config());
}

TEST_CASE_FIXTURE(Examples, "colour and the progress bar are for a terminal" * doctest::skip(isWindows)) {
  // `script` gives the command one.
  const auto onTerminal = [&](std::string_view variables, std::string_view arguments) {
    return shell(
               fmt::format("{} script -qec \"'{}' {}\" /dev/null < /dev/null", variables, LAMINA_EXECUTABLE, arguments))
        .out;
  };
  CHECK_MENTIONS(onTerminal("TERM=xterm NO_COLOR=", "summary m.keras"), "\x1b[");
  CHECK(onTerminal("TERM=xterm NO_COLOR=1", "summary m.keras").find('\x1b') == std::string::npos);
  const char* batches = "predict fashion.keras fashion.npy --batch-size 1 --output y.npy";
  CHECK_MENTIONS(onTerminal("", batches), "/3");
  CHECK(run(batches).err.empty());
}

TEST_CASE_FIXTURE(Examples, "a model that cannot run is still shown, with the status 1") {
  std::string named = readFile(*this / "lambda.json");
  writeFile(*this / "lambda.json", named.replace(named.find("__lambda__"), 10, "function"));
  for (const std::string& command : std::vector<std::string>{"summary", "summary --json", "plot"}) {
    const Result result = run(command + " lambda.json");
    CHECK(result.status == 1);
    CHECK_MENTIONS(result.out, "scores");
    CHECK_MENTIONS(result.err, "layer 'scale' (Lambda)");
  }
  CHECK(json("summary lambda.json --json").get<int>("total_params") == 650);
  const Result clash = run("summary unet.json --input-shape 100,96,3");
  CHECK(clash.status == 1);
  CHECK_MENTIONS(clash.out, "(None, 24, 24, 16)");
  CHECK_MENTIONS(clash.err, "height must be a multiple of 16: try 96 or 112");
}

TEST_CASE_FIXTURE(Examples, "every command takes --replace") {
  const std::string replace = " --replace 'scale=Rescaling(scale=1/255)'";
  saveWeights(loadArchitecture(*this / "lambda.json", {.replacements = {{"scale", Identity()}}}),
              *this / "w.weights.h5");
  saveNpy(ramp({1, 8, 8}), *this / "x.npy");
  saveNpy(ramp({1, 10}), *this / "y.npy");
  for (const char* command :
       {"summary lambda.json", "sizes lambda.json", "plot lambda.json", "predict lambda.json x.npy",
        "bench lambda.json --seconds 0", "convert lambda.json --output plain.keras", "diff lambda.json plain.keras",
        "diff lambda.json m.keras", "evaluate lambda.json --input x.npy --target y.npy --loss mse",
        "fit lambda.json --input x.npy --target y.npy --loss mse --output fitted.keras"}) {
    const Result result = run(command + replace + " --weights w.weights.h5");
    CHECK_MESSAGE(result.status == 0, command, ": ", result.err);
  }
  CHECK(loadModel(*this / "plain.keras").layer("scale").className() == "Rescaling");
  CHECK(run("summary lambda.json --define 'sizes=(2, 1/4)'").status == 0);
  checkFails("summary lambda.json --define width", 2, "NAME=VALUE");
  checkFails("summary lambda.json --replace 'Rescaling(scale=2)'", 2, "NAME=LAYER");
  checkFails("summary lambda.json --replace 'scale=Rescaling(scal=2)'", 2, "scale");
}

TEST_CASE_FIXTURE(Examples, "misspelt words get a suggestion") {
  checkFails("sumary m.keras", 2, "Did you mean 'summary'?");
  checkFails("summary m.keras --expnad", 2, "Did you mean '--expand'?");
  checkFails("convert m.keras --ouput=n.h5", 2, "Did you mean '--output'?");
  checkFails("predict fashion.keras --input-shap 3 fashion.npy", 2, "Did you mean '--input-shape'?");
  checkFails("predict m.keras a.npy b.npy --layer rset", 1, "Did you mean 'rest'?");
  checkFails("summary unet.json --input-shape imag=16,16,3", 1, "Did you mean 'image'?");
  checkFails("predict m.keras --input c=a.npy --input b.npy", 2, "not 'c'");
}

TEST_CASE_FIXTURE(Examples, "sizes") {
  const Config input = json("sizes unet.json --json").at("inputs").list().at(0).config();
  CHECK(input.at("name") == "image");
  const Config width = input.at("axes").list().at(1).config();
  CHECK(width.at("axis") == 2);
  CHECK(width.at("minimum") == 16);
  CHECK(width.at("step") == 16);
  CHECK(width.get<std::vector<int>>("remainders") == std::vector{0});
  CHECK_MENTIONS(run("sizes fashion.keras").out, "has no free sizes");
}

TEST_CASE_FIXTURE(Examples, "plot" * doctest::skip(isWine)) {
  REQUIRE(run("plot unet.json --output u.svg --output u.png --output u.dot").status == 0);
  CHECK(readFile(*this / "u.dot") == run("plot unet.json").out);
  CHECK_MENTIONS(readFile(*this / "u.svg"), ">join2</text>");
  CHECK(loadImage(*this / "u.png").shape()[0].value() > 100);
  checkFails("plot unet.json --output u.bmp", 2, ".svg");
  CHECK_MENTIONS(run("plot unet.json --output v.svg", "PATH=/nowhere").err, "need Graphviz");
  CHECK_FALSE(std::filesystem::exists(*this / "v.svg"));
}

TEST_CASE_FIXTURE(Examples, "predict on an image, and the best classes") {
  const Result result = run("predict fashion.keras fashion.png --output image.npy --top 1 --labels fashion.txt");
  CHECK_MENTIONS(result.err, "from 0 to 255");
  CHECK(result.out.starts_with("fashion.png\n"));
  REQUIRE(run("predict fashion.keras fashion.npy --output all.npy").status == 0);
  const Tensor all = loadNpy(*this / "all.npy");
  CHECK_CLOSE(loadNpy(*this / "image.npy"), Tensor::wrap({1, 10}, all.values().first(10)));
  CHECK_MENTIONS(run("predict fashion.keras fashion.png --scale -1..1").err, "from -1 to 1");

  writeFile(*this / "two.txt", "low\nhigh\n");
  CHECK(run("predict m.keras a.npy b.npy --layer rest --labels two.txt").out ==
        "Sample 0\n    5.5000      1  high\n    4.0000      0  low\n");
  checkFails("predict fashion.keras fashion.png --labels two.txt", 1, "2 labels, but the model scores 10");
  checkFails("predict fashion.keras", 2, "input");
}

TEST_CASE_FIXTURE(Examples, "predict says which sizes would fit") {
  saveModel(loadArchitecture(*this / "unet.json"), *this / "unet.keras");
  saveNpy(Tensor::zeros({16, 40, 3}), *this / "x.npy");
  checkFails("predict unet.keras x.npy", 1, "width must be a multiple of 16: try 32 or 48");
}

TEST_CASE_FIXTURE(Examples, "predict on text and on an .npz file") {
  const Symbol text = Input({1}, {.dtype = DType::String});
  const TextVectorization tokens({.outputSequenceLength = 2, .vocabulary = {"a", "b"}, .name = "ids"});
  saveModel(Model(text, tokens(text)), *this / "text.keras");
  writeFile(*this / "lines.txt", "b a\r\nc\r\n");
  CHECK(run("predict text.keras lines.txt").out == "ids (2, 2)\n3 2\n1 0\n");
  std::filesystem::copy(sourcePath("tests/fixtures/arrays/named.npz"), *this / "both.npz");
  CHECK(run("predict m.keras --input both.npz").out == run("predict m.keras a.npy b.npy").out);
}

TEST_CASE_FIXTURE(Examples, "diff") {
  CHECK(run("diff fashion.keras fashion.keras").out == "The models have the same layers and weights.\n");
  CHECK(run("diff unet.json unet.json").out == "The models have the same layers.\n");
  REQUIRE(run("convert m.keras --replace rest=Add --output sum.h5").status == 0);
  // 5 - 1 and 7.5 - 2 against 5 + 1 and 7.5 + 2
  const Config report = json("diff m.keras sum.h5 --input a.npy --input b.npy --json");
  CHECK(report.at("differences") ==
        parseJson(R"([{"kind": "class", "layer": "rest", "item": "", "description": "Subtract -> Add"}])"));
  CHECK(report.get<Config>("divergence").at("layer") == "rest");
  CHECK(report.get<Config>("divergence").get<double>("error") == doctest::Approx(4 / 9.5));
  checkFails("diff unet.json unet.json --input a.npy", 1, "no weights");
}

}  // namespace
}  // namespace lamina::test
