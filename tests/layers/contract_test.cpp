// What every layer must do. To cover a new one, add a row to tests/fixtures/layer_rows.py and generate the fixtures.
#include "io/json.hpp"
#include "layers/nesting.hpp"
#include "layers/registry.hpp"
#include "support/support.hpp"
#include "support/test_gpu.hpp"

#include <set>
#include <sstream>

namespace lamina::test {
namespace {

std::vector<Config> allCases() {
  std::vector<Config> cases;
  for (const std::string& oracle : std::vector<std::string>{"keras3", "keras2", "numpy"}) {
    for (Config& row : readCases(oracle + "-layers.jsonl")) {
      row.set("oracle", oracle);
      cases.push_back(std::move(row));
    }
  }
  return cases;
}

Model modelOf(const Config& row) { return modelFromJson(detail::writeJson(row.at("model"))); }

void noteClasses(const Layer& layer, std::set<std::string>& classes) {
  classes.insert(layer.className());
  for (const LayerPtr& inner : detail::layersInside(layer)) noteClasses(*inner, classes);
}

void checkContract(const Config& row) {
  const Model model = modelOf(row);
  Layer& layer = model.layer("layer");
  const Tensors inputs = tensorsFrom(row.at("inputs"));
  const Tensors expected = tensorsFrom(row.at("outputs"));

  CHECK(layer.outputShapes() == row.get<Shapes>("shapes"));
  CHECK(layer.paramCount() == row.get<std::int64_t>("params"));
  Shapes inputShapes;
  for (const Tensor& input : inputs) inputShapes.push_back(input.shape());
  Shapes outputShapes;
  for (const Tensor& output : expected) outputShapes.push_back(output.shape());
  CHECK(layer.computeOutputShape(inputShapes) == outputShapes);

  assignInOrder(layer, tensorsFrom(row.at("weights")));
  CHECK_CLOSE(model.predict(inputs), expected);
  CHECK_CLOSE(model.predict(inputs, {.batchSize = 1}), expected);
  CHECK_CLOSE(layer.forward(inputs), expected);

  const TestGpu gpu;
  CHECK_CLOSE(model.predict(inputs, {.device = DeviceType::Cuda}), expected);

  const std::string json = modelToJson(model);
  Model rebuilt = modelFromJson(json);
  CHECK(modelToJson(rebuilt) == json);
  const bool hasStandIn =
      rebuilt.layers().size() != model.layers().size() || rebuilt.layer("layer").className() != layer.className();
  if (hasStandIn) {
    const Scratch scratch;
    saveWeights(model, scratch / "saved.weights.h5");
    loadWeights(rebuilt, scratch / "saved.weights.h5");
  } else {
    Config config = layer.config();
    config.erase("integers");  // which makes no difference to floats
    CHECK(rebuilt.layer("layer").config() == config);
    assignInOrder(rebuilt.layer("layer"), tensorsFrom(row.at("weights")));
  }
  CHECK_CLOSE(rebuilt.predict(inputs), expected);
}

TEST_CASE("every layer infers the shapes that it computes, survives saving, and gives Keras' numbers") {
  std::set<std::string> covered;
  for (const Config& row : allCases()) {
    INFO(row.get<std::string>("oracle"), " ", row.get<std::string>("name"));
    CHECK_NOTHROW(checkContract(row));
    noteClasses(modelOf(row), covered);
  }
  // The rest have whole files, which the tests of io run.
  for (const auto& [listing, folder] : {std::pair("files", "files"), {"keras1", "files"}, {"calls", "calls"}}) {
    for (const Config& row : readCases(std::string(listing) + ".jsonl")) {
      noteClasses(loadArchitecture(sourcePath("tests/fixtures") / folder / row.get<std::string>("file")), covered);
    }
  }
  for (const std::string& className : detail::builtInClassNames()) {
    CHECK_MESSAGE(covered.contains(className), className, " has no row");
  }
}

TEST_CASE("the manual lists exactly the built-in layers") {
  std::multiset<std::string> listed;
  std::istringstream manual(readFile(sourcePath("docs/layers.md")));
  for (std::string line; std::getline(manual, line);) {
    if (!line.starts_with("| `")) continue;
    std::istringstream classes(line.substr(line.find(" | ")));
    for (std::string name; std::getline(std::getline(classes, name, '`'), name, '`');) listed.insert(name);
  }
  const std::vector<std::string> names = detail::builtInClassNames();
  CHECK(listed == std::multiset(names.begin(), names.end()));
}

/// Keras writes out the defaults of an initializer, and lamina leaves them implied.
Config comparable(const Layer& layer) {
  Config config = layer.config();
  for (const auto& [key, value] : layer.config()) {
    if (key.ends_with("_initializer")) config.set(key, value.config().at("class_name"));
  }
  if (layer.className().find("Pooling") != std::string::npos && config.contains("strides")) {
    config.set("strides", config.get("strides", config.at("pool_size")));
  }
  return config;
}

TEST_CASE("the C++ constructors have Keras' arguments and defaults") {
  constexpr DataFormat first = DataFormat::ChannelsFirst;
  const std::vector<std::pair<std::string, LayerPtr>> rows{
      {"Dense(units=3)", Dense(3).share()},
      {"Dense(units=2, kernel_regularizer='l2', bias_constraint='non_neg', kernel_initializer='he_normal')",
       Dense(2, {.kernelInitializer = "he_normal",
                 .kernelRegularizer = regularizers::L2(),
                 .biasConstraint = constraints::NonNeg()})
           .share()},
      {"Dropout(rate=0.25, noise_shape=(None, 1, 2), seed=3)",
       Dropout(0.25F, {.noiseShape = Shape{None, 1, 2}, .seed = 3}).share()},
      {"Rescaling(scale=0.5)", Rescaling(0.5).share()},
      {"Rescaling(scale=[2.0, 3.0], offset=[-1.0, 0.5])", Rescaling({2, 3}, {.offset = {-1, 0.5F}}).share()},
      {"Activation(activation='gelu')", Activation("gelu").share()},
      {"ReLU()", ReLU().share()},
      {"LeakyReLU()", LeakyReLU().share()},
      {"PReLU()", PReLU().share()},
      {"ELU()", ELU().share()},
      {"Softmax()", Softmax().share()},
      {"ThresholdedReLU()", ThresholdedReLU().share()},
      {"Conv3D(filters=3, kernel_size=2)", Conv3D(3, 2).share()},
      {"Conv1D(filters=2, kernel_size=3, padding='causal', dilation_rate=2)",
       Conv1D(2, 3, {.padding = Padding::Causal, .dilationRate = 2}).share()},
      {"Conv2DTranspose(filters=1, kernel_size=2)", Conv2DTranspose(1, 2).share()},
      {"DepthwiseConv2D(kernel_size=2)", DepthwiseConv2D(2).share()},
      {"SeparableConv1D(filters=3, kernel_size=2)", SeparableConv1D(3, 2).share()},
      {"LocallyConnected1D(filters=2, kernel_size=3)", LocallyConnected1D(2, 3).share()},
      {"MaxPooling2D(pool_size=2)", MaxPooling2D().share()},
      {"AveragePooling3D(pool_size=2)", AveragePooling3D(2).share()},
      {"GlobalMaxPooling1D()", GlobalMaxPooling1D().share()},
      {"ZeroPadding1D()", ZeroPadding1D().share()},
      {"ZeroPadding1D(padding=(3, 0))", ZeroPadding1D({3, 0}).share()},
      {"ZeroPadding2D(padding=(0, 2))", ZeroPadding2D({0, 2}).share()},
      {"ZeroPadding2D(padding=((2, 1), (0, 3)), data_format='channels_first')",
       ZeroPadding2D({2, 1, 0, 3}, {.dataFormat = first}).share()},
      {"ZeroPadding3D(padding=(0, 2, 1))", ZeroPadding3D({0, 2, 1}).share()},
      {"ZeroPadding3D(padding=((0, 1), (2, 0), (1, 2)), data_format='channels_first')",
       ZeroPadding3D({{0, 1}, {2, 0}, {1, 2}}, {.dataFormat = first}).share()},
      {"ConstantPadding", ConstantPadding({3, 1}, {4}, {.value = 1.5F}).share()},
      {"Cropping1D()", Cropping1D().share()},
      {"Cropping2D()", Cropping2D().share()},
      {"Cropping3D()", Cropping3D().share()},
      {"UpSampling1D()", UpSampling1D().share()},
      {"UpSampling2D()", UpSampling2D().share()},
      {"Flatten()", Flatten().share()},
      {"Reshape(target_shape=(4, -1))", Reshape({4, -1}).share()},
      {"Permute(dims=(2, 3, 1))", Permute({2, 3, 1}).share()},
      {"RepeatVector(n=2)", RepeatVector(2).share()},
      {"Concatenate()", Concatenate().share()},
      {"Dot(axes=-1, normalize=True)", Dot(-1, {.normalize = true}).share()},
      {"BatchNormalization()", BatchNormalization().share()},
      {"LayerNormalization()", LayerNormalization().share()},
      {"GroupNormalization(groups=2)", GroupNormalization({.groups = 2}).share()},
      {"UnitNormalization()", UnitNormalization().share()},
      {"Normalization()", Normalization().share()},
      {"Embedding(input_dim=3, output_dim=2)", Embedding(3, 2).share()},
      {"Masking()", Masking().share()},
      {"SimpleRNN(units=2)", SimpleRNN(2).share()},
      {"GRU(units=2)", GRU(2).share()},
      {"LSTM(units=2)", LSTM(2).share()},
      {"ConvLSTM1D(filters=2, kernel_size=2)", ConvLSTM1D(2, 2).share()},
      {"Attention()", Attention().share()},
      {"AdaptiveMaxPooling1D(output_size=(4,))", AdaptiveMaxPooling1D(4).share()},
      {"CategoryEncoding(num_tokens=4, output_mode='multi_hot')", CategoryEncoding(4).share()},
      {"Resizing(height=7, width=3, interpolation='bilinear')", Resizing(7, 3).share()},
      {"CenterCrop(height=2, width=3)", CenterCrop(2, 3).share()},
      {"AutoContrast()", AutoContrast().share()},
      {"RandomFlip()", RandomFlip().share()},
      {"RandomZoom(height_factor=(0.25, 0.5))", RandomZoom({0.25F, 0.5F}).share()},
      {"RandomTranslation(height_factor=0.5, width_factor=0.25, fill_mode='wrap')",
       RandomTranslation(0.5, 0.25, {.fillMode = FillMode::Wrap}).share()},
      {"STFTSpectrogram(mode='log', frame_length=6)", STFTSpectrogram({.frameLength = 6}).share()},
      {"ReversibleEmbedding(input_dim=3, output_dim=2, tie_weights=False)",
       ReversibleEmbedding(3, 2, {.tieWeights = false}).share()},
      {"AdditiveAttention()", AdditiveAttention().share()},
      {"GroupQueryAttention(head_dim=2, num_query_heads=4, num_key_value_heads=2)",
       GroupQueryAttention(2, 4, 2).share()},
  };
  const std::vector<Config> cases = allCases();
  for (const auto& [name, layer] : rows) {
    INFO(std::string_view(name));
    const auto row = std::ranges::find(cases, name, [](const Config& known) { return known.get<std::string>("name"); });
    REQUIRE(row != cases.end());
    const Model model = modelOf(*row);
    CHECK(layer->className() == model.layer("layer").className());
    CHECK(comparable(*layer) == comparable(model.layer("layer")));
  }
}

}  // namespace
}  // namespace lamina::test
