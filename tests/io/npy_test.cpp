#include "support/support.hpp"

namespace lamina::test {
namespace {

std::filesystem::path arrayFile(const std::string& stem) {
  return sourcePath("tests/fixtures/arrays/" + stem + ".npy");
}

TEST_CASE("NumPy's numeric types, byte orders and memory orders") {
  const std::vector<std::pair<std::string, DType>> types{
      {"float16", DType::Float32}, {"float32", DType::Float32}, {"float64", DType::Float32},
      {"uint8", DType::Int32},     {"int16", DType::Int32},     {"uint32", DType::Int64},
      {"int64", DType::Int64},     {"uint64", DType::Int64},    {"bool", DType::Bool}};
  for (const auto& [name, dtype] : types) CHECK_CLOSE(loadNpy(arrayFile(name)), ops::cast(ramp({2, 3}) - 1, dtype), 0);
  CHECK_CLOSE(loadNpy(arrayFile("fortran")), ramp({2, 3, 4}) - 1, 0);
  CHECK_CLOSE(loadNpy(arrayFile("halves")), Tensor({4}, {-2.5F, 0x1p-24F, 65504, -INFINITY}), 0);
  CHECK_CLOSE(loadNpy(arrayFile("scalar")), Tensor::full({}, 7), 0);
}

TEST_CASE("other writers' spellings of the machine's own byte order") {
  const Scratch scratch;
  for (const char* type : {"'=f4'", "'|f4'", " 'f4'", R"("<f4")"}) {
    std::string content = readFile(arrayFile("native"));
    writeFile(scratch / "x.npy", content.replace(content.find("'<f4'"), 5, type));
    CHECK_CLOSE(loadNpy(scratch / "x.npy"), ramp({2, 3}) - 1, 0);
  }
}

TEST_CASE("lamina writes the bytes that NumPy writes") {
  const Scratch scratch;
  saveNpy(ramp({2, 3}) - 1, scratch / "x.npy");
  CHECK(readFile(scratch / "x.npy") == readFile(arrayFile("native")));
  for (const DType dtype : {DType::Bool, DType::Int32, DType::Int64}) {
    saveNpy(ops::cast(ramp({3}) - 2, dtype), scratch / "x.npy");
    CHECK_CLOSE(loadNpy(scratch / "x.npy"), ops::cast(ramp({3}) - 2, dtype));
  }
}

TEST_CASE("bad arrays are refused") {
  const Scratch scratch;
  const std::string good = readFile(arrayFile("native"));
  const auto refuses = [&](const std::string& content, std::string_view reason) {
    writeFile(scratch / "x.npy", content);
    CHECK_REFUSES(FormatError, reason, loadNpy(scratch / "x.npy"));
  };
  const auto changed = [&](std::string_view from, std::string_view to) {
    return std::string(good).replace(good.find(from), to.size(), to);
  };
  refuses("1,2,3\n", "not a NumPy");
  refuses(good.substr(0, 40), "cut short");
  refuses(good.substr(0, good.size() - 1), "needs 24 bytes of data, but it has 23");
  refuses(changed("NUMPY", "NUMPY\x04"), "version 4");
  refuses(changed("<f4", "|O8"), "pickled");
  refuses(changed("<f4", "<c8"), "'<c8'");
  refuses(changed("(2, 3)", "(9999999999, 9999999999)}"), "too large");
}

}  // namespace
}  // namespace lamina::test
