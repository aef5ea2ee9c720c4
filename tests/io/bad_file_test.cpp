#include "keras/weights/weights.hpp"
#include "support/support.hpp"

#include <hdf5.h>

#include <array>

namespace lamina::test {
namespace {

Sequential stack(const std::vector<int>& units) {
  Sequential model({2});
  for (const int count : units) model.add(Dense(count, {.name = "layer" + std::to_string(model.layers().size())}));
  return model;
}

TEST_CASE("what is not a model is named for what it is") {
  const Scratch scratch;
  const auto refuses = [&](std::string_view content, std::string_view explanation) {
    writeFile(scratch / "model.h5", content);
    CHECK_REFUSES(FormatError, explanation, loadModel(scratch / "model.h5"));
    CHECK_REFUSES(FormatError, "model.h5: ", loadModel(scratch / "model.h5"));
  };
  refuses("", "empty");
  refuses("version https://git-lfs.github.com/spec/v1\n", "Git LFS");
  refuses("\n<!DOCTYPE html>", "web page");
  refuses("\x80\x04", "pickle");
  refuses("hello", "not a Keras file");
  refuses(modelToJson(stack({1})), "no weights");
  refuses(readFile(sourcePath("tests/fixtures/models/keras3-nested.weights.h5")), "no architecture");
  for (const char* name : {"keras3-nested.keras", "keras2-nested.h5"}) {
    const std::string content = readFile(sourcePath("tests/fixtures/models") / name);
    refuses(content.substr(0, content.size() / 2), "damaged or incomplete");
  }
  CHECK_REFUSES(IoError, "absent.keras: cannot read it: No such file", loadModel(scratch / "absent.keras"));
  writeFile(scratch / "saved_model.pb", "");
  CHECK_REFUSES(FormatError, "SavedModel", loadModel(scratch / ""));
}

TEST_CASE("a changed bit in a .keras file fails its checksum") {
  const Scratch scratch;
  saveModel(stack({500}), scratch / "m.keras");
  std::string content = readFile(scratch / "m.keras");
  content[content.size() - 1000] ^= 1;
  CHECK_REFUSES(FormatError, "model.weights.h5: it is damaged (CRC", loadModel(std::as_bytes(std::span(content))));
}

TEST_CASE("weights of another model change nothing") {
  const Scratch scratch;
  Model model = stack({3, 4});
  const Tensor before = model.predict(ramp({1, 2}));
  for (const char* name : {"other.weights.h5", "other.h5"}) {
    saveModel(stack({3, 5}), scratch / name);
    CHECK_REFUSES(FormatError, "'layer1' (Dense): its weight 'kernel' has the shape (3, 4)",
                  loadWeights(model, scratch / name));
    saveModel(stack({3}), scratch / name);
    CHECK_REFUSES(FormatError, "'layer1'", loadWeights(model, scratch / name));
    saveModel(stack({3, 4, 4}), scratch / name);
    CHECK_REFUSES(FormatError, "2", loadWeights(model, scratch / name));
  }
  CHECK_CLOSE(model.predict(ramp({1, 2})), before, 0);
}

TEST_CASE("vectors of the right length in the wrong place are noticed") {
  const Scratch scratch;
  saveModel(Sequential({2}).add(BatchNormalization({.center = false})), scratch / "gamma.h5");
  Model model = Sequential({2}).add(BatchNormalization({.scale = false}));
  CHECK_REFUSES(FormatError, "where its 'beta' belongs", loadWeights(model, scratch / "gamma.h5"));
}

TEST_CASE("the kernels that Keras 2 trained on Theano are flipped") {
  const Scratch scratch;
  Model model = Sequential({3, 1}).add(Conv1D(1, 2));
  detail::Hdf5Writer file;
  detail::writeLegacyWeights(file, "model_weights", model);
  file.setText(".", "backend", "theano");
  detail::PendingFile theano(scratch / "theano.h5");
  std::move(file).finish().writeTo(theano);
  theano.commit();
  const Tensor stored = model.layers()[0]->weights().at("kernel");
  loadWeights(model, scratch / "theano.h5");
  CHECK_CLOSE(model.layers()[0]->weights().at("kernel"), ops::flip(stored, 0));
}

TEST_CASE("an array that was never written is zeros, whatever was in memory") {
  const Scratch scratch;
  Model model = stack({3});
  saveWeights(model, scratch / "m.weights.h5");
  const hid_t file = H5Fopen((scratch / "m.weights.h5").string().c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
  const hsize_t size = 3;
  const hid_t space = H5Screate_simple(1, &size, nullptr);
  const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
  H5Ldelete(file, "layers/dense/vars/1", H5P_DEFAULT);
  H5Dclose(H5Dcreate2(file, "layers/dense/vars/1", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, layout, H5P_DEFAULT));
  for (const hid_t handle : {layout, space, file}) H5Idec_ref(handle);
  loadWeights(model, scratch / "m.weights.h5");
  CHECK(model.layers()[0]->weights().at("bias").toVector() == std::vector<float>(3));
}

TEST_CASE("no path inside a file is followed") {
  const Scratch scratch;
  Model model = stack({3});
  saveWeights(model, scratch / "other.weights.h5");
  const std::string other = (scratch / "other.weights.h5").string();
  constexpr const char* bias = "layers/dense/vars/1";

  const auto refusesBias = [&](const std::function<void(hid_t file, hid_t space, hid_t layout)>& prepare,
                               std::string_view reason) {
    saveWeights(model, scratch / "m.weights.h5");
    const hid_t file = H5Fopen((scratch / "m.weights.h5").string().c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    const hsize_t size = 3;
    const hid_t space = H5Screate_simple(1, &size, nullptr);
    const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Ldelete(file, bias, H5P_DEFAULT);
    prepare(file, space, layout);
    if (H5Lexists(file, bias, H5P_DEFAULT) == 0) {
      H5Dclose(H5Dcreate2(file, bias, H5T_NATIVE_FLOAT, space, H5P_DEFAULT, layout, H5P_DEFAULT));
    }
    for (const hid_t handle : {layout, space, file}) H5Idec_ref(handle);
    CHECK_REFUSES(FormatError, reason, loadWeights(model, scratch / "m.weights.h5"));
  };
  refusesBias(
      [&](hid_t file, hid_t, hid_t) { H5Lcreate_external(other.c_str(), bias, file, bias, H5P_DEFAULT, H5P_DEFAULT); },
      "external link");
  refusesBias([&](hid_t, hid_t, hid_t layout) { H5Pset_external(layout, other.c_str(), 0, 12); }, "external file");
  refusesBias([&](hid_t, hid_t space, hid_t layout) { H5Pset_virtual(layout, space, other.c_str(), bias, space); },
              "external file");
  refusesBias(
      [&](hid_t, hid_t, hid_t layout) {
        const hsize_t chunk = 3;
        H5Pset_chunk(layout, 1, &chunk);
        H5Pset_filter(layout, 32000, H5Z_FLAG_OPTIONAL, 0, nullptr);
      },
      "filter 32000");

  writeFile(scratch / "m.weights.json", R"({"weight_map": {"/layers/dense/vars": "../other.weights.h5"}})");
  CHECK_REFUSES(FormatError, "outside its folder", loadWeights(model, scratch / "m.weights.json"));
}

TEST_CASE("weights past the memory budget are refused before they are read") {
  const Scratch scratch;
  saveModel(stack({1000}), scratch / "m.keras");
  setMemoryBudget(10'000);
  CHECK_REFUSES(FormatError, "weights would take 12000 bytes", loadModel(scratch / "m.keras"));
  CHECK(loadArchitecture(scratch / "m.keras").paramCount() == 3000);
  setMemoryBudget(0);
}

}  // namespace
}  // namespace lamina::test
