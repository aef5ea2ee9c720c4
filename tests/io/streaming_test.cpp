// Files that are read and written a piece at a time.
#include "files/zip_writer.hpp"
#include "io/inputs.hpp"
#include "io/workspace.hpp"
#include "models/streamed.hpp"

namespace lamina::test {
namespace {

TEST_CASE("a patchwork reads as the same writes to a string would") {
  forAll(100, []() -> std::string {
    const auto block = std::make_shared<const std::string>("0123456789");
    detail::Patchwork patchwork;
    patchwork.borrow(*block, block);
    std::string expected(40, '\0');
    for (int writes = pick(0, 12); writes > 0; --writes) {
      const std::string own(pick(0, 10), static_cast<char>('a' + writes));
      const std::string_view bytes = pick(0, 1) == 0 ? own : std::string_view(*block).substr(pick(0, 10));
      const int offset = pick(0, 30);
      patchwork.write(offset, bytes);
      expected.replace(offset, bytes.size(), bytes);
    }
    const int first = pick(0, 40);
    std::string got(pick(0, 40 - first), '?');
    patchwork.read(first, got);
    return got == expected.substr(first, got.size()) ? "" : "the bytes differ";
  });
}

TEST_CASE("an array in a zip is read in any order, and any way of reading it finds damage") {
  const Scratch scratch;
  saveNpy(ramp({5000, 2}), scratch / "x.npy");
  detail::PendingFile zip(scratch / "x.npz");
  detail::writeZip({{"x.npy", detail::Patchwork(readFile(scratch / "x.npy"))}}, zip);
  zip.commit();
  const std::vector<std::int64_t> rows{4999, 0, 2, 1};
  for (const char* name : {"x.npy", "x.npz"}) {
    const detail::RowsPtr array = detail::openArray(scratch / name);
    CHECK(array->pick(rows).toVector() == std::vector<float>{9999, 10000, 1, 2, 5, 6, 3, 4});
    CHECK(array->read(3, 1).toVector() == std::vector<float>{7, 8});
  }

  std::string damaged = readFile(scratch / "x.npz");
  ++damaged[20000];
  writeFile(scratch / "x.npz", damaged);
  CHECK_REFUSES(FormatError, "damaged", detail::openArray(scratch / "x.npz")->pick(rows));
  CHECK_REFUSES(FormatError, "damaged", detail::openArray(scratch / "x.npz")->readAll());
}

TEST_CASE("an array that is written to between two batches is an error") {
  const Scratch scratch;
  saveNpy(ramp({4, 2}), scratch / "x.npy");
  const detail::RowsPtr array = detail::openArray(scratch / "x.npy");
  array->read(0, 2);
  writeFile(scratch / "x.npy", readFile(scratch / "x.npy") + "more");
  CHECK_REFUSES(IoError, "x.npy: it was written to", array->read(2, 2));
}

TEST_CASE_FIXTURE(Workspace, "predict prints and saves the same in any size of batch") {
  saveNpy(ramp({5, 2}), *this / "a.npy");
  saveNpy(noise({5, 2}), *this / "b.npy");
  for (const char* flags : {"", "--top 1", "--layer rest"}) {
    const std::string command = fmt::format("predict m.keras --input a.npy --input b.npy {}", flags);
    const Result whole = run(command);
    CHECK(whole.status == 0);
    CHECK(run(command + " --batch-size 2").out == whole.out);
  }
  CHECK(run("predict m.keras --input a.npy --input b.npy --batch-size 2 --output a.npy --output echo.npy").status == 0);
  CHECK_CLOSE(loadNpy(*this / "a.npy"), ramp({5, 2}) - noise({5, 2}));
  CHECK_CLOSE(loadNpy(*this / "echo.npy"), ramp({5, 2}));
}

TEST_CASE_FIXTURE(Workspace, "batches run across the ends of files, and a late fault leaves no output") {
  saveModel(Sequential(Input({1}, {.dtype = DType::Int32})).add(Identity()), *this / "ids.keras");
  saveNpy(ramp({3, 1}), *this / "three.npy");
  saveNpy(Tensor::zeros({0, 1}), *this / "none.npy");
  saveNpy(Tensor::of<std::int64_t>({2, 1}, {8, 9}), *this / "two.npy");
  CHECK(run("predict ids.keras three.npy none.npy two.npy three.npy --batch-size 2 --output y.npy").status == 0);
  CHECK_CLOSE(ops::cast(loadNpy(*this / "y.npy"), DType::Float32), Tensor({8, 1}, {1, 2, 3, 8, 9, 1, 2, 3}));
  saveNpy(Tensor::full({2, 1}, NAN), *this / "bad.npy");
  checkFails("predict ids.keras three.npy bad.npy --batch-size 2 --output z.npy", 1, "whole numbers");
}

TEST_CASE("predict, evaluate and fit hold no more than a batch of a large array") {
  const Scratch scratch;
  Sequential model({100});
  model.add(Dense(1, {.kernelInitializer = "ones"})).compile({.optimizer = SGD({.learningRate = 0}), .loss = "mae"});
  saveNpy(Tensor::full({2000, 100}, 1), scratch / "x.npy");
  const detail::SampleRows samples{{detail::openArray(scratch / "x.npy")}, {detail::rowsOf(Tensor::zeros({2000, 1}))}};

  const std::int64_t budget = memoryBudget();
  const std::shared_ptr<void> restorer(nullptr, [&](void*) { setMemoryBudget(budget); });
  setMemoryBudget(400000);
  CHECK_THROWS_AS(samples.inputs[0]->readAll(), Error);
  CHECK(detail::evaluateOn(model, samples, {}).at("loss") == doctest::Approx(100));
  CHECK(detail::fitOn(model, samples, {.verbose = false}).at("loss")[0] == doctest::Approx(100));
  double total = 0;
  detail::predictInBatches(model, samples.inputs, {}, [&](const detail::PredictedBatch& batch) {
    total += ops::sum(batch.outputs[0]).values()[0];
  });
  CHECK(total == 200000);
}

}  // namespace
}  // namespace lamina::test
