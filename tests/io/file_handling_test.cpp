// Files in unusual forms, and files that something else may want or change meanwhile.
#include "files/float16.hpp"
#include "files/source.hpp"
#include "io/json.hpp"
#include "workspace.hpp"

#ifndef _WIN32
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <cmath>

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("valid HDF5 loads in any of its forms, from a file or from memory") {
  const std::vector<Config> rows = readCases("calls.jsonl");
  const auto row = std::ranges::find(rows, ConfigValue("keras2-missing_last_axis.h5"),
                                     [](const Config& each) { return each.at("file"); });
  REQUIRE(row != rows.end());
  for (const std::string& form :
       std::vector<std::string>{"latest", "committed", "user_block", "shuffle_gzip", "gzip_shuffle"}) {
    INFO(form);
    const fs::path file = sourcePath("tests/fixtures/hdf5/" + form + ".h5");
    const std::string content = readFile(file);
    for (const Model& model : {loadModel(file), loadModel(std::as_bytes(std::span(content)))}) {
      CHECK_CLOSE(model.predict(tensorsFrom(row->at("inputs"))), tensorsFrom(row->at("outputs")));
    }
  }
}

TEST_CASE("every half is widened exactly") {
  int wrong = 0;
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const int exponent = bits / 1024 % 32;
    const double fraction = bits % 1024 / 1024.0;
    double size = exponent == 0 ? std::ldexp(fraction, -14) : std::ldexp(1 + fraction, exponent - 15);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    const float got = detail::halfToFloat(static_cast<std::uint16_t>(bits));
    wrong +=
        (std::isnan(size) ? std::isnan(got) : std::abs(got) == size) && std::signbit(got) == (bits >= 1 << 15) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

/// Does something as it is being loaded, which is after the config has been read and before the weights are.
class Trigger final : public LayerOf<Trigger> {
 public:
  std::string className() const override { return "Trigger"; }
  Tensors forward(const Tensors& inputs, Context& /*context*/) const override { return inputs; }

  static LoadOptions running(const std::function<void()>& action) {
    return {.customLayers = {{"Trigger", [action](const Config&) { return action(), Trigger().share(); }}}};
  }
};

Model scaledBy(float factor) {
  Sequential model({1});
  model.add(Trigger()).add(Dense(1, {.name = "dense"}));
  model.layer("dense").setWeight("kernel", Tensor::full({1, 1}, factor));
  return model;
}

TEST_CASE("a file that is replaced during a load is read whole as it was, and one that is written into is refused") {
  const Scratch scratch;
  for (const char* name : {"m.keras", "m.h5"}) {
    INFO(name);
    saveModel(scaledBy(2), scratch / name);
    const Model loaded = loadModel(scratch / name, Trigger::running([&] { saveModel(scaledBy(3), scratch / name); }));
    CHECK_CLOSE(loaded.predict(ramp({1, 1})), Tensor::full({1, 1}, 2));

    const auto overwrite = [&] { writeFile(scratch / name, readFile(scratch / name) + "more"); };
    CHECK_REFUSES(IoError, "written to while it was being read",
                  loadModel(scratch / name, Trigger::running(overwrite)));
  }
}

TEST_CASE("so is a folder") {
  const Scratch scratch;
  for (const char* name : {"old", "new"}) {
    fs::create_directory(scratch / name);
    writeFile(scratch / name / "config.json", modelToJson(scaledBy(0)));
    saveWeights(scaledBy(name[0] == 'o' ? 2 : 3), scratch / name / "model.weights.h5");
  }
  const auto swap = [&] {
    fs::rename(scratch / "old", scratch / "gone"), fs::rename(scratch / "new", scratch / "old");
  };
  CHECK_CLOSE(loadModel(scratch / "old", Trigger::running(swap)).predict(ramp({1, 1})), Tensor::full({1, 1}, 2));
}

TEST_CASE("saving spares a read-only file, and keeps another's owner and permissions") {
  const Scratch scratch;
  const fs::path file = scratch / "m.keras";
  writeFile(file, "the old content");
  fs::permissions(file, fs::perms::owner_read);
  CHECK_REFUSES(IoError, "Permission denied", saveModel(scaledBy(1), file));
  CHECK(readFile(file) == "the old content");

#ifndef _WIN32
  constexpr fs::perms shared = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(file, shared);
  const uid_t owner = chown(file.c_str(), 4321, static_cast<gid_t>(-1)) == 0 ? 4321 : geteuid();  // only root can
  saveModel(scaledBy(1), file);
  struct stat facts{};
  REQUIRE(stat(file.c_str(), &facts) == 0);
  CHECK(facts.st_uid == owner);
  CHECK(fs::status(file).permissions() == shared);
#endif
}

TEST_CASE_FIXTURE(Workspace, "saving syncs the file, then renames it, and then syncs its folder" *
                                 doctest::skip(isSanitized || isEmulated || isWindows)) {
  const Result result = run("convert m.keras --output out.keras", "strace -e trace=fsync,/^rename");
  REQUIRE(result.status == 0);
  CHECK(result.err.find("fsync") < result.err.find("rename"));
  CHECK(result.err.find("fsync", result.err.find("rename")) != std::string::npos);
}

TEST_CASE("a PNG with a wrong checksum is refused") {
  std::string png = readFile(sourcePath("tests/fixtures/images/rgb.png"));
  png[png.rfind("IEND") - 5] ^= 1;  // the last byte of the chunk before
  CHECK_REFUSES(FormatError, "CRC error", loadImage(std::as_bytes(std::span(png))));
}

TEST_CASE("labels in JSON, whatever the case of its ending, and with indices as text") {
  const Scratch scratch;
  for (const char* json : {R"(["cat", "dog"])", R"({"dog": "1", "cat": "0"})", R"({"1": "dog", "0": "cat"})"}) {
    writeFile(scratch / "labels.JSON", json);
    CHECK(loadLabels(scratch / "labels.JSON") == std::vector<std::string>{"cat", "dog"});
  }
  writeFile(scratch / "digits.json", R"({"0": "1", "1": "7"})");
  CHECK(loadLabels(scratch / "digits.json") == std::vector<std::string>{"1", "7"});
}

TEST_CASE_FIXTURE(Workspace, "predict writes over nothing that it reads, but for an array" * doctest::skip(isWindows)) {
  fs::copy(sourcePath("examples/fashion.png"), *this / "boot.png");
  fs::copy(sourcePath("examples/fashion.keras"), *this / "fashion.keras");
  fs::create_symlink("fashion.keras", *this / "link");
  writeFile(*this / "labels.txt", "a\nb\n");
  for (const char* rest : {"boot.png --output ./boot.png", "--input image=boot.png --output link",
                           "boot.png --labels labels.txt --output labels.txt"}) {
    checkFails(std::string("predict fashion.keras ") + rest, 2, "would overwrite");
  }
  CHECK(readFile(*this / "boot.png") == readFile(sourcePath("examples/fashion.png")));
  checkFails("predict m.keras a.npy b.npy --output y.npy --output ./y.npy", 2, "two outputs");
  CHECK(run("predict m.keras a.npy b.npy --output rest=a.npy").status == 0);
  CHECK_CLOSE(loadNpy(*this / "a.npy"), Tensor({1, 2}, {4, 5.5F}));
}

TEST_CASE_FIXTURE(Workspace, "an interrupted fit saves its last step" * doctest::skip(isWindows)) {
  // Each step of this descent adds exactly 1 to the bias.
  Sequential model({2});
  model.add(Dense(1, {.kernelInitializer = "zeros", .name = "dense"}));
  model.compile({.optimizer = SGD({.learningRate = 1}), .loss = "mae"});
  saveModel(model, *this / "start.keras");
  saveNpy(Tensor::zeros({1, 2}), *this / "x.npy");
  saveNpy(Tensor::full({1, 1}, 1e9F), *this / "y.npy");
  const Result result =
      run("fit start.keras --input x.npy --target y.npy --epochs 9000000 --output end.keras 2>log & "
          "until grep -qs 'Epoch 3' log || ! kill -0 $!; do sleep 0.02; done; kill -INT $!; kill -INT $!; wait $!");
  CHECK(result.status == 130);
  const float steps = loadModel(*this / "end.keras").layer("dense").weights().at("bias").values()[0];
  CHECK(steps >= 3);
  CHECK_MENTIONS(
      readFile(*this / "log"),
      fmt::format("interrupted: saved the model as it was after batch 1 of epoch {:.0f} to end.keras", steps));
}

TEST_CASE_FIXTURE(Workspace,
                  "a config of numbers takes about ten times its size" * doctest::skip(isSanitized || isEmulated)) {
  std::string numbers = "0";
  while (numbers.size() < 20 << 20) numbers += ",0";
  writeFile(*this / "m.json", R"({"class_name": "Sequential", "notes": [)" + numbers + R"(], "config": {"layers": [
      {"class_name": "ReLU", "config": {"batch_input_shape": [null, 1]}}]}})");
  CHECK(run("summary m.json", "ulimit -d 256000;").status == 0);
}

TEST_CASE_FIXTURE(Workspace,
                  "scripts/run configures a build again when it is asked for MPI" * doctest::skip(isWindows)) {
  // Stand-ins for the tools, of which CMake notes what it is asked.
  fs::create_directories(*this / "build");
  writeFile(*this / "build/build.ninja", "");
  writeFile(*this / "build/CMakeCache.txt", "LAMINA_MPI:BOOL=OFF\n");
  for (const auto& [tool, body] :
       {std::pair("cmake", "echo \"$@\" >>asked"), {"dpkg-query", "printf installed"}, {"build/lamina", ":"}}) {
    writeFile(*this / tool, fmt::format("#!/bin/sh\n{}\n", body));
    fs::permissions(*this / tool, fs::perms::owner_all);
  }
  const auto askedWith = [&](const char* setting) {
    fs::remove(*this / "asked");
    shell(fmt::format("PATH=$PWD:$PATH LAMINA_BUILD_DIR=build LAMINA_MPI={} '{}'", setting,
                      sourcePath("scripts/run").string()));
    return readFile(*this / "asked");
  };
  CHECK_MENTIONS(askedWith("ON"), "-DLAMINA_MPI=ON");
  CHECK(askedWith("OFF").starts_with("--build"));
}

}  // namespace
}  // namespace lamina::test
