// The real executable's commands for running, training and converting a model.
#include "io/json.hpp"
#include "workspace.hpp"

namespace lamina::test {
namespace {

TEST_CASE_FIXTURE(Workspace, "help and version") {
  CHECK(run("--version").out == fmt::format("lamina {}\n", version()));
  for (const std::string& command :
       std::vector<std::string>{"summary", "sizes", "plot", "diff", "predict", "convert", "fit", "evaluate", "bench"}) {
    const Result general = run("--help");
    const Result own = run(command + " --help");
    CHECK(own.status == 0);
    CHECK_MENTIONS(general.out, command);
    CHECK_MENTIONS(own.out, "Example: lamina " + command);
  }
}

TEST_CASE_FIXTURE(Workspace, "predict takes files in order or by name, and otherwise prints") {
  CHECK(run("predict m.keras --input a.npy --input b.npy --output rest.npy --output echo.npy").status == 0);
  CHECK_CLOSE(loadNpy(*this / "rest.npy"), Tensor({1, 2}, {4, 5.5F}));
  CHECK(run("predict --input b=a.npy --input b.npy m.keras --output echo=only.npy --threads 1 --device cpu").status ==
        0);
  CHECK_CLOSE(loadNpy(*this / "only.npy"), ramp({1, 2}));
  CHECK(run("predict m.keras --input a.npy --input b.npy").out ==
        "rest (1, 2)\n         4        5.5\necho (1, 2)\n         5        7.5\n");
}

TEST_CASE_FIXTURE(Workspace, "convert") {
  const std::string source = sourcePath("examples/fashion.keras").string();
  REQUIRE(run(fmt::format("convert '{}' --output f.h5 --output f.json --output f.weights.h5", source)).status == 0);
  REQUIRE(run("convert f.json --weights f.weights.h5 --output f.keras").status == 0);
  const Tensor images = loadNpy(sourcePath("examples/fashion.npy"));
  for (const char* name : {"f.h5", "f.keras"}) {
    CHECK_CLOSE(loadModel(*this / name).predict(images), loadModel(source).predict(images), 0);
  }
  checkFails("convert f.json --output g.keras", 1, "f.json: it holds an architecture but no weights");
}

TEST_CASE_FIXTURE(Workspace, "bench") {
  const Config report =
      detail::parseJson(run("bench m.keras --input-shape a=2 --seconds 0.01 --batch-size 3 --json").out).config();
  CHECK(report.get<int>("runs") >= 1);
  CHECK(report.get<double>("min_ms") <= report.get<double>("median_ms"));
  checkFails("bench m.keras", 2, "--input-shape");
  for (const char* message : {"the device cuda", "never been run on a GPU"}) {
    CHECK_MENTIONS(run("bench m.keras --input-shape a=2 --device cuda", "CUDA_VISIBLE_DEVICES=").err, message);
  }
  CHECK(run("bench m.keras --input-shape a=2 --device cuda", "CUDA_VISIBLE_DEVICES=").status == 2);

  const Symbol x = Input({3});
  saveModel(Model(x, Dense(5, {.name = "head"})(x)), *this / "dense.keras");
  CHECK_MENTIONS(run("bench dense.keras --seconds 0 --profile").out, "  layer 'head' (Dense): matmul\n");
  const Config profiled = detail::parseJson(run("bench dense.keras --seconds 0 --profile --json").out).config();
  CHECK(profiled.at("layers").list().at(0).config().get<double>("flops") == 2 * 3 * 5);
}

TEST_CASE_FIXTURE(Workspace, "a bad call exits with 2, and a bad file with 1, and neither writes anything") {
  checkFails("", 2, "summary, sizes");
  checkFails("summary m.keras --weights ''", 2, "name is empty");
  checkFails("predict m.keras --input a.npy --input b.npy --output rest=", 2, "name is empty");
  checkFails("summary m.keras --input-shape 2x2", 2, "224,224,3");
  checkFails("predict m.keras --input a.npy", 2, "has 2 inputs");
  checkFails("predict m.keras --input a.npy --input b.npy --output y.npy", 2, "has 2 outputs");
  checkFails("predict m.keras --input a.npy --input b.npy --output y.npy --output y.npy", 2, "two outputs");
  checkFails("convert m.keras --output n.h5 --output n.onnx", 2, "n.onnx");

  saveNpy(ramp({1, 3}), *this / "long.npy");
  checkFails("summary absent.keras", 1, "absent.keras: cannot read it");
  checkFails("summary a.npy", 1, "NumPy array");
  checkFails("predict m.keras --input long.npy --input b.npy", 1,
             "m.keras on long.npy, b.npy: layer 'rest' (Subtract)");
  checkFails("predict m.keras --input a.npy --input b.npy --output y.npy --output absent/z.npy", 1, "absent/z.npy");
  checkFails("convert m.keras --output n.h5 --output absent/n.keras", 1, "absent/n.keras");
}

/// Adds line.keras, which is y = w x with w = 1, and samples of y = 3 x.
void addLine(const Workspace& folder) {
  Sequential line({1});
  line.add(Dense(1, {.useBias = false, .kernelInitializer = "ones", .name = "w"}));
  saveModel(line, folder / "line.keras");
  saveNpy(ramp({3, 1}), folder / "x.npy");
  saveNpy(ramp({3}) * 3, folder / "y.npy");
}

// The first batch moves w by 0.05 * (1 + 4) * 2 to 1.5, and the second by 0.05 * 18 * 1.5 to 2.85.
constexpr std::string_view fitLine =
    "fit line.keras --input x.npy --target y.npy --loss mse --optimizer sgd "
    "--learning-rate 0.05 --batch-size 2 --no-shuffle --output out.keras --json";

void checkLineWasFitted(const Workspace& folder, const Workspace::Result& result) {
  REQUIRE_MESSAGE(result.status == 0, result.err);
  const Config history = detail::parseJson(result.out).config().get<Config>("history");
  CHECK(history.get<std::vector<double>>("loss").at(0) == doctest::Approx((4 + 16 + 20.25) / 3));
  CHECK_CLOSE(loadModel(folder / "out.keras").layer("w").weights().at("kernel"), Tensor::full({1, 1}, 2.85F));
}

TEST_CASE("fit and evaluate") {
  const Workspace folder;
  addLine(folder);
  folder.checkFails("evaluate line.keras --input x.npy --target y.npy", 2, "--loss");
  folder.checkFails("fit line.keras --input x.npy --target y.npy --loss mse --output out.txt", 2, ".keras");
  folder.checkFails("fit line.keras --input x.npy --target y.npy --loss mse --output no/out.keras", 1, "no/out.keras");
  folder.checkFails("fit line.keras --input x.npy --target a.npy --loss mse --output out.keras", 1, "3 samples");
  const Workspace::Result result = folder.run(fitLine);
  checkLineWasFitted(folder, result);
  CHECK(result.err.starts_with("Epoch 1/1 - "));
  CHECK(result.err.find_first_of("\r\x1b") == std::string::npos);
  CHECK(folder.run("evaluate line.keras --input x.npy --target y.npy --loss mae --metric mse").out ==
        "loss: 4\nmse: 18.6667\n");
}

#ifdef LAMINA_MPIEXEC
TEST_CASE("two ranks give what one process gives, even from a batch of one sample") {
  const Workspace folder;
  addLine(folder);
  const char* launcher = "'" LAMINA_MPIEXEC "' --allow-run-as-root --oversubscribe --mca btl self,vader -n 2";
  checkLineWasFitted(folder, folder.run(fitLine, launcher));
  saveNpy(Tensor({3}, {3, std::nanf(""), 9}), folder / "y.npy");
  CHECK_MENTIONS(folder.run(fitLine, launcher).err, "not finite");
}
#else
TEST_CASE("a build without MPI refuses to be one of several ranks") {
  const Workspace folder;
  addLine(folder);
  CHECK_MENTIONS(folder.run(fitLine, "OMPI_COMM_WORLD_SIZE=2").err, "LAMINA_MPI");
}
#endif

}  // namespace
}  // namespace lamina::test
