// Files that once made lamina, or the HDF5 library, fail in some other way than with an error.
#include "files/hdf5_reader.hpp"
#include "support/support.hpp"

#include <hdf5.h>

#include <array>

namespace lamina::test {
namespace {

std::string changed(std::string text, std::string_view from, std::string_view to) {
  REQUIRE(text.find(from) != std::string::npos);
  return text.replace(text.find(from), from.size(), to);
}

TEST_CASE("a summary of a config that reads an output which its layer lacks") {
  const Symbol x = Input({2}, {.name = "x"});
  const std::string json = changed(modelToJson(Model(x, ReLU({.name = "y"})(x))), R"(["y", 0, 0])", R"(["y", 0, 7])");
  CHECK_MENTIONS(summarize(std::as_bytes(std::span(json))).problems.at(0), "has no output 7");
}

TEST_CASE("sizes near the largest integer do not overflow") {
  const Symbol x = Input({std::numeric_limits<std::int64_t>::max(), 1}, {.batchSize = 1});
  CHECK(MaxPooling1D(1, {.strides = 2, .padding = Padding::Same})(x).shape()[1] == std::int64_t{1} << 62U);
  CHECK_THROWS_AS(AdaptiveMaxPooling1D(4)(x), ShapeError);
}

/// Reads all that lamina might, and tells whether that was refused.
bool isRefused(const std::string& content) {
  try {
    const detail::Hdf5Reader file(detail::Source(content, nullptr));
    file.texts(".", "names");
    for (const std::string& path : file.paths()) {
      if (path.ends_with("array")) file.read(path, DType::Float32);
    }
    return false;
  } catch (const Error&) {
    return true;
  }
}

/// A small file with strings of variable length, a group, and a plain and a compressed array.
std::string smallHdf5(const Scratch& scratch, H5F_libver_t format) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_libver_bounds(access, format, H5F_LIBVER_LATEST);
  const hid_t creation = H5Pcreate(H5P_FILE_CREATE);
  if (format == H5F_LIBVER_LATEST) H5Pset_file_space_strategy(creation, H5F_FSPACE_STRATEGY_FSM_AGGR, true, 1);
  const hid_t file = H5Fcreate((scratch / "m.h5").string().c_str(), H5F_ACC_TRUNC, creation, access);
  const hsize_t size = 2;
  const hid_t space = H5Screate_simple(1, &size, nullptr);
  const hid_t text = H5Tcopy(H5T_C_S1);
  H5Tset_size(text, H5T_VARIABLE);
  const hid_t names = H5Acreate2(file, "names", text, space, H5P_DEFAULT, H5P_DEFAULT);
  H5Awrite(names, text, std::array{"first", "second"}.data());
  const hid_t group = H5Gcreate2(file, "group", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t packed = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(packed, 1, &size);
  H5Pset_shuffle(packed);
  H5Pset_deflate(packed, 1);
  H5Pset_fletcher32(packed);
  for (const auto& [parent, layout] : {std::pair<hid_t, hid_t>(file, H5P_DEFAULT), {group, packed}}) {
    const hid_t array = H5Dcreate2(parent, "array", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    H5Dwrite(array, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, std::array{1.5F, -2.0F}.data());
    H5Dclose(array);
  }
  for (const hid_t handle : {packed, group, names, text, space, file, creation, access}) H5Idec_ref(handle);
  return readFile(scratch / "m.h5");
}

TEST_CASE("HDF5's old and new formats are both read") {
  const Scratch scratch;
  for (const H5F_libver_t format : {H5F_LIBVER_EARLIEST, H5F_LIBVER_V18, H5F_LIBVER_V110}) {
    const std::string content = smallHdf5(scratch, format);
    const detail::Hdf5Reader file(detail::Source(content, nullptr));
    CHECK(file.texts(".", "names") == std::vector<std::string>{"first", "second"});
    for (const char* path : {"array", "group/array"})
      CHECK_CLOSE(file.read(path, DType::Float32), Tensor({2}, {1.5F, -2}));
  }
}

TEST_CASE("no change to one byte of an HDF5 file crashes or hangs") {
  const Scratch scratch;
  std::string content = smallHdf5(scratch, H5F_LIBVER_EARLIEST);
  setMemoryBudget(1 << 20);
  int refusals = 0;
  for (std::size_t at = 0; at < content.size(); ++at) {
    const std::size_t word = at / 8 * 8;
    if (content.find_first_not_of('\0', word < 16 ? 0 : word - 16) > word + 8) continue;  // space that is not in use
    for (const int bits : {0x01, 0x10, 0xFF}) {
      content[at] = static_cast<char>(content[at] ^ bits);
      refusals += isRefused(content) ? 1 : 0;
      content[at] = static_cast<char>(content[at] ^ bits);
    }
  }
  setMemoryBudget(0);
  CHECK_FALSE(isRefused(content));
  CHECK(refusals > 1000);
}

}  // namespace
}  // namespace lamina::test
