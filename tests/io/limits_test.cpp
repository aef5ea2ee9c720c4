// Each limit is met with a clear error, by a process that has little memory and time.
#include "files/archive.hpp"
#include "files/zip_writer.hpp"
#include "workspace.hpp"

#include <zlib.h>

namespace lamina::test {
namespace {

class Confined : public Workspace {
 public:
  void refuses(std::string_view arguments, std::string_view reason) const {
    const Result result =
        run(arguments, isSanitized || isEmulated ? "ulimit -t 100;" : "ulimit -t 10; ulimit -v 1000000;");
    INFO(arguments);
    CHECK(result.status == 1);
    CHECK_MENTIONS(result.err, reason);
  }

  void refusesConfig(const std::string& json, std::string_view reason) const {
    writeFile(*this / "m.json", json);
    refuses("convert m.json --output out.json", reason);
  }

  /// A copy of m.keras in which one member inflates to 3,000 MiB, whatever size it `declares`.
  void writeBomb(const std::string& member, std::uint32_t declares) const {
    const detail::Archive original{detail::Source(*this / "m.keras")};
    std::vector<detail::ZipEntry> members;
    for (const std::string& name : original.names()) {
      const std::string content = name == member ? deflatedZeros(3000) : original.open(name, 1 << 20).readAll(1 << 20);
      members.push_back({name, detail::Patchwork(content)});
    }
    detail::PendingFile file(*this / "bomb.keras");
    detail::writeZip(members, file);
    file.commit();

    // The method and the size stand at fixed distances before the name, in the member's header and in the directory.
    std::string zip = readFile(*this / "bomb.keras");
    for (const std::size_t method : {zip.find(member) - 22, zip.rfind(member) - 36}) {
      zip[method] = Z_DEFLATED;
      for (std::size_t byte = 0; byte < 4; ++byte) zip[method + 14 + byte] = static_cast<char>(declares >> 8 * byte);
    }
    writeFile(*this / "bomb.keras", zip);
  }

 private:
  /// After a full flush, a deflated stream can simply be repeated.
  static std::string deflatedZeros(int mebibytes) {
    std::vector<Bytef> zeros(1 << 20);
    std::vector<Bytef> block(1 << 12);
    z_stream stream{};
    deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, -15, 8, Z_DEFAULT_STRATEGY);
    stream.next_in = zeros.data();
    stream.avail_in = 1 << 20;
    stream.next_out = block.data();
    stream.avail_out = 1 << 12;
    deflate(&stream, Z_FULL_FLUSH);
    std::string all;
    for (int count = 0; count < mebibytes; ++count) all.append(block.data(), stream.next_out);
    deflateEnd(&stream);
    return all;
  }
};

std::string sequential(std::string_view shape, std::string_view layer) {
  return fmt::format(R"([{{"class_name": "InputLayer", "config": {{"batch_shape": [null, {}]}}}}, {}])", shape, layer);
}

/// Models in models, each of which calls the one inside it once or twice.
std::string nested(int depth, int calls) {
  std::string layer = R"({"class_name": "ReLU", "name": "f", "config": {"name": "f"}, "inbound_nodes": )";
  for (int level = 0; level < depth; ++level) {
    layer = fmt::format(
        R"({{"class_name": "Model", "keras_version": "2.4.0", "name": "f", "config": {{"name": "f", "layers": [
        {{"class_name": "InputLayer", "name": "x", "config": {{"name": "x", "batch_input_shape": [null, 1]}}}},
        {} [[["x", 0, 0, {{}}]]{}]}}], "input_layers": [["x", 0, 0]], "output_layers": [["f", {}, 0]]}},
        "inbound_nodes": )",
        layer, calls == 2 ? fmt::format(R"(, [["f", {}, 0, {{}}]])", level == 0 ? 0 : 1) : "",
        calls - (level == 0 ? 1 : 0));
  }
  return layer + "[]}";
}

TEST_CASE_FIXTURE(Confined, "the size and the depth of a config") {
  writeFile(*this / "large.json", "{");
  std::filesystem::resize_file(*this / "large.json", (256 << 20) + 1);
  refuses("summary large.json", "over the limit of 268435456");
  refusesConfig(std::string(513, '[') + std::string(513, ']'), "nested more than 512 deep");
  refusesConfig(std::string(5'000'000, '['), "nested more than 512 deep");
}

TEST_CASE_FIXTURE(Confined, "a zip that inflates enormously") {
  writeBomb("config.json", 3000U << 20U);
  refuses("summary bomb.keras", "config.json: its 3145728000 bytes are over the limit");
  writeBomb("model.weights.h5", 3000U << 20U);
  refuses("predict bomb.keras --input a.npy --input b.npy",
          "model.weights.h5: its 3145728000 bytes are over the limit");
  writeBomb("config.json", 1000);
  refuses("summary bomb.keras", "config.json: it is damaged");
}

TEST_CASE_FIXTURE(Confined, "the number of layers, also where nested models multiply" * doctest::skip(isSanitized)) {
  std::string layers = "[";
  for (int layer = 0; layer < 1'000'000; ++layer) layers += "{},";
  refusesConfig(layers + R"({"class_name": "ReLU", "config": {}}])", "limited to 1000000 layers");
  refusesConfig(nested(60, 2), "limited to 1000000 layers");
  refuses("summary m.json", "limited to 1000000 layers");
  refusesConfig(nested(101, 1), "nested at most 100 deep");
}

TEST_CASE_FIXTURE(Confined, "rank, sizes and memory") {
  constexpr std::string_view relu = R"({"class_name": "ReLU", "config": {}})";
  refusesConfig(sequential("1, 1, 1, 1, 1, 1, 1, 1", relu), "rank is limited to 8");
  refusesConfig(sequential("4000000000, 4000000000", R"({"class_name": "Flatten", "config": {}})"), "too large");
  writeFile(*this / "m.json", sequential("2000000", R"({"class_name": "Dense", "config": {"units": 2000000000}})"));
  refuses("bench m.json --weights m.keras", "over the memory limit");
  writeFile(*this / "m.json", sequential("1000000, 1000000", relu));
  refuses("bench m.json --weights m.keras", "over the memory limit");
}

}  // namespace
}  // namespace lamina::test
