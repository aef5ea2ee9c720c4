#include "core/fail.hpp"
#include "data/orientation.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

std::filesystem::path image(const std::string& name) { return sourcePath("tests/fixtures/images/" + name); }
std::filesystem::path array(const std::string& name) { return sourcePath("tests/fixtures/arrays/" + name); }
Tensor expected(const std::string& name) { return ops::cast(loadArray(image("expected.npz:" + name)), DType::Float32); }

Model taking(const Shape& shape, DType dtype = DType::Float32) {
  const Symbol x = Input(shape, {.dtype = dtype});
  return {x, Identity()(x)};
}

TEST_CASE("images give the pixels that Keras gives") {
  for (const std::string& name : std::vector<std::string>{"rgb", "rgba", "grey", "palette"}) {
    CHECK_CLOSE(loadImage(image(name + ".png")), expected(name), 0);
  }
  const std::filesystem::path rgb = image("rgb.png");
  CHECK_CLOSE(loadImage(image("rgba.png"), {.channels = 4}), expected("with_alpha"), 0);
  CHECK_CLOSE(loadImage(rgb, {.channels = 1}), expected("as_grey"), 0);
  CHECK_CLOSE(loadImage(rgb, {.height = 8, .width = 3}), expected("resized"));
  CHECK_CLOSE(loadImage(rgb, {.scale = PixelScale::ZeroToOne}), expected("rgb") / 255.0F);
  CHECK_CLOSE(loadImage(rgb, {.scale = PixelScale::MinusOneToOne}), expected("tf"));
  CHECK_CLOSE(loadImage(rgb, {.scale = PixelScale::Caffe}), expected("caffe"));
  CHECK_CLOSE(loadImage(rgb, {.scale = PixelScale::Torch}), expected("torch"));
  CHECK_CLOSE(loadImage(rgb, {.dataFormat = DataFormat::ChannelsFirst}), ops::transpose(expected("rgb"), {2, 0, 1}));
}

TEST_CASE("decoded pixels are prepared as a file's are") {
  const Tensor pixels = ops::cast(expected("rgb"), DType::Int32);
  CHECK_CLOSE(prepareImage(pixels, {.height = 8, .width = 3}), expected("resized"));
  CHECK_CLOSE(prepareImage(pixels, {.scale = PixelScale::Caffe}), expected("caffe"));
  std::vector<float> frame(3, 7);
  const Tensor kept = prepareImage(Tensor::wrap({1, 1, 3}, frame));
  frame[0] = 0;
  CHECK_CLOSE(kept, Tensor::full({1, 1, 3}, 7));
  CHECK_REFUSES(ShapeError, "(height, width, 1)", prepareImage(pixels, {.channels = 1}));
}

TEST_CASE("a photograph is turned upright") {
  for (int code = 1; code <= 8; ++code) {
    CHECK_CLOSE(loadImage(image(fmt::format("turned{}.jpg", code))), expected(fmt::format("turned{}", code)), 0);
  }
}

TEST_CASE("Exif says the same in either byte order, after other entries, and nothing when it is cut short") {
  using namespace std::string_view_literals;
  for (const std::string_view exif : {"Exif\0\0II*\0\10\0\0\0\2\0\0\1\3\0\1\0\0\0\7\0\0\0\22\1\3\0\1\0\0\0\6\0"sv,
                                      "Exif\0\0MM\0*\0\0\0\10\0\2\1\0\0\3\0\0\0\1\0\7\0\0\1\22\0\3\0\0\0\1\0\6"sv}) {
    for (std::size_t size = 0; size <= exif.size(); ++size) {
      const detail::Orientation found = detail::orientationIn(exif.substr(0, size));
      CHECK(found.isTransposed == (size == exif.size()));
      CHECK(found.flipsRows == found.isTransposed);
      CHECK(!found.flipsColumns);
    }
  }
}

TEST_CASE("each format gives the very pixels of load_img, and no damage to one crashes") {
  std::map<std::string, Tensor> pixels = loadNpz(image("formats.npz"));
  for (auto& entry : pixels) entry.second = ops::cast(entry.second, DType::Float32);
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(image("formats"))) {
    INFO(file.filename().string());
    CHECK_CLOSE(loadImage(file, {.channels = 4}), pixels.at(file.filename().string()), 0);
    const std::string whole = readFile(file);
    const auto isRefused = [](std::string_view content) {
      return messageOf<Error>([&] { loadImage(std::as_bytes(std::span(content))); }) != "nothing was thrown";
    };
    CHECK(isRefused(whole.substr(0, whole.size() / 4)));
    setMemoryBudget(1 << 20);
    for (std::size_t place = 0; place < whole.size(); place += 7) {
      isRefused(std::string(whole).replace(place, 1, 1, static_cast<char>(~whole[place])));
    }
    setMemoryBudget(0);
  }
  CHECK_CLOSE(loadImage(image("deep.png"), {.channels = 1, .keeps16Bits = true}), pixels.at("deep"), 0);
  CHECK_CLOSE(loadImage(image("deep.png"), {.channels = 1}), ops::floor(pixels.at("deep") / 256), 0);
  const ImageOptions asLoadImg{
      .height = 7, .width = 31, .interpolation = Interpolation::Nearest, .turnsUpright = false};
  CHECK_CLOSE(loadImage(image("turned6.jpg"), asLoadImg), pixels.at("as_load_img"), 0);
}

TEST_CASE("an image that is cut short is refused") {
  const Scratch folder;
  for (const char* name : {"rgb.png", "turned1.jpg", "turned2.jpg"}) {
    const std::string whole = readFile(image(name));
    for (const std::size_t size : {std::size_t{12}, whole.size() / 2, whole.size() - 20}) {
      writeFile(folder / "cut", whole.substr(0, size));
      CHECK_REFUSES(FormatError, "damaged or incomplete", loadImage(folder / "cut"));
    }
  }
  CHECK_REFUSES(FormatError, "neither a PNG nor a JPEG", loadImage(array("native.npy")));
}

TEST_CASE("images are fitted to the model's input, and the scale is stated") {
  const std::vector files{image("rgb.png"), image("rgba.png")};
  const ModelInputs plain = loadInputs(taking({8, 3, 3}), files);
  CHECK_CLOSE(plain.tensors.at(0), ops::stack({expected("resized"), expected("resized")}) / 255.0F);
  CHECK(plain.sampleNames.size() == 2);
  REQUIRE(plain.notes.size() == 1);
  CHECK_MENTIONS(plain.notes[0], "from 0 to 1, which is a guess");

  const auto first = [&](const Model& model, std::optional<PixelScale> scale = {}) {
    return ops::squeeze(loadInputs(model, {files[0]}, {scale}).tensors.at(0), 0);
  };
  const Shape any{None, None, 3};
  const auto around = [&](const Model& inner) { return Sequential(any).add(RandomFlip()).add(inner); };
  CHECK_CLOSE(first(around(Sequential(any).add(Rescaling(0.5F)))), expected("rgb"));
  CHECK_CLOSE(first(Sequential(any).add(Dense(2)).add(Rescaling(0.5F))), expected("rgb") / 255.0F);
  CHECK_CLOSE(first(around(Sequential(any, {.name = "vgg16"}).add(Dense(2)))), expected("caffe"));
  CHECK_CLOSE(first(taking(any), PixelScale::Torch), expected("torch"));
  CHECK_CLOSE(first(taking(any, DType::Int32)), expected("rgb"));
  CHECK_CLOSE(first(taking({5, 7}), PixelScale::ZeroTo255), ops::squeeze(expected("as_grey"), -1));
  CHECK(first(taking({3, 6, 9})).shape() == Shape{3, 6, 9});
  CHECK_REFUSES(ShapeError, "it is an image", first(taking({35})));
  CHECK_REFUSES(ShapeError, "cannot run together", loadInputs(taking(any), {files[0], image("turned1.jpg")}));
}

TEST_CASE("an .npz file's arrays go by name, by number or by choice") {
  const Symbol a = Input({2}, {.name = "a"});
  const Symbol b = Input({2}, {.name = "b"});
  const Model pair({a, b}, Subtract()({a, b}));
  const auto gap = [&](const std::vector<std::filesystem::path>& files) {
    return pair.predict(loadInputs(pair, files).tensors)[0];
  };
  const Tensor wanted({1, 2}, {4, 5.5F});
  CHECK_CLOSE(gap({array("named.npz")}), wanted);
  CHECK_CLOSE(gap({array("numbered.npz")}), wanted);
  CHECK_CLOSE(gap({array("named.npz:b"), array("single.npz")}), wanted * -1);
  CHECK_REFUSES(FormatError, "it holds 1 array (x)", gap({array("single.npz")}));
  CHECK_REFUSES(FormatError, "as in named.npz:b", loadArray(array("named.npz")));
  CHECK_REFUSES(FormatError, "Did you mean 'arr_0'?", loadArray(array("numbered.npz:arr0")));
  CHECK_REFUSES(FormatError, "it holds no arrays", loadNpz(sourcePath("examples/fashion.keras")));
  CHECK(loadNpz(array("named.npz")).size() == 2);
}

TEST_CASE("ids that were saved as float64 stay exact") {
  CHECK(loadInputs(taking({1}, DType::Int64), {array("ids.npy")}).tensors[0].toVector<std::int64_t>() ==
        std::vector<std::int64_t>{123456789, -987654321});
}

TEST_CASE("one sample needs no batch axis") {
  const auto shapeFor = [](const Shape& sample) {
    const Model model = taking(sample);
    return model.predict(loadInputs(model, {array("native.npy")}).tensors)[0].shape();  // which has the shape (2, 3)
  };
  CHECK(shapeFor({3}) == Shape{2, 3});
  CHECK(shapeFor({2, 3}) == Shape{1, 2, 3});
  CHECK(shapeFor({None, 3}) == Shape{1, 2, 3});
  CHECK(shapeFor({3, 1}) == Shape{2, 3, 1});
  CHECK(shapeFor({2, 3, 1}) == Shape{1, 2, 3, 1});
  CHECK_REFUSES(ShapeError, "but got (2, 3)", shapeFor({4}));
}

TEST_CASE("text as people save it") {
  const Scratch folder;
  const auto read = [&](std::string_view content) {
    writeFile(folder / "t.txt", content);
    return loadInputs(taking({1}, DType::String), {folder / "t.txt"}).tensors.at(0).toVector<std::string>();
  };
  for (const char* content :
       {"größer\n\n[b]", "größer\n\n[b]\n\n", "\xEF\xBB\xBFgrößer\r\n\r\n[b]\r\n", "größer\r\r[b]"}) {
    CHECK(read(content) == std::vector<std::string>{"größer", "", "[b]"});
  }
  CHECK(read("PK is a start\n") == std::vector<std::string>{"PK is a start"});
  CHECK_REFUSES(FormatError, "line 2 is not text in UTF-8", read("a\ncaf\xE9\n"));
  CHECK_REFUSES(FormatError, "line 1 is not text in UTF-8", read(std::string_view("a\0b\0", 4)));
  CHECK_REFUSES(FormatError, "empty", read("\n"));
  CHECK_REFUSES(FormatError, "nor a PNG or JPEG", loadInputs(taking({1}), {folder / "t.txt"}));
}

TEST_CASE("an image in memory is the one in its file") {
  const std::filesystem::path path = sourcePath("tests/fixtures/images/turned6.jpg");
  const std::string content = readFile(path);
  CHECK_CLOSE(loadImage(std::as_bytes(std::span(content))), loadImage(path), 0);
}

TEST_CASE("labels") {
  const Scratch folder;
  const auto read = [&](const std::string& name, std::string_view content) {
    writeFile(folder / name, content);
    return loadLabels(folder / name);
  };
  const std::vector<std::string> wanted{"[PAD]", "cat"};
  CHECK(read("l.txt", "[PAD]\r\ncat\r\n \r\n") == wanted);
  for (const char* json :
       {R"(["[PAD]", "cat"])", R"({"1": ["n1", "cat"], "0": ["n0", "[PAD]"]})", R"({"cat": 1, "[PAD]": 0})"}) {
    CHECK(read("l.json", json) == wanted);
  }
  CHECK_REFUSES(FormatError, "no label for class 0", read("l.json", R"({"1": "cat"})"));
}

}  // namespace
}  // namespace lamina::test
