// What lamina saves in place of the things that Keras 3 lacks. tests/keras/compare.py has Keras itself open such files.
#include "io/json.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

/// What makes Keras 3 refuse a file.
std::string foreignWordIn(const std::string& json) {
  for (const char* word : {"old_mask_rules", "ignore_mask", "clears_input_masks", "zero_masked_steps", "time_major",
                           "half_pixel_centers", "theano_same", "keras1_mode", "at_inference",
                           R"(activation": "hard_sigmoid_keras2)", "LocallyConnected", "ThresholdedReLU", "Highway",
                           "MaxoutDense", "SReLU", "ParametricSoftplus", "keras.src.ops.tensorflow", "ops.lamina"}) {
    if (json.find(word) != std::string::npos) return word;
  }
  return "";
}

void checkStandsIn(const Model& model, const Tensors& inputs) {
  int seed = 0;
  for (const auto& [name, value] : model.weights()) Model(model).setWeight(name, noise(value.shape(), ++seed));
  const Scratch scratch;
  saveModel(model, scratch / "saved.keras");
  CHECK(foreignWordIn(modelToJson(model)) == "");
  CHECK_CLOSE(loadModel(scratch / "saved.keras").predict(inputs), model.predict(inputs));
}

TEST_CASE("only what has no exact stand-in keeps Keras 3 from opening a converted fixture") {
  std::vector<std::string> refused;
  for (const char* listing : {"graphs.jsonl", "keras2-layers.jsonl"}) {
    for (const Config& row : readCases(listing)) {
      const Model model = modelFromJson(detail::writeJson(row.at("model")));
      if (!foreignWordIn(modelToJson(model)).empty()) refused.push_back(row.get<std::string>("name"));
    }
  }
  CHECK(ConfigValue(refused).toString() == "['keras2-hierarchy', 'keras2-unknown_sizes']");
  for (const Config& row : readCases("keras1.jsonl")) {
    CHECK(foreignWordIn(modelToJson(loadModel(sourcePath("tests/fixtures/files/" + row.get<std::string>("file"))))) ==
          "");
  }
}

TEST_CASE("options that only C++ and old files have get stand-ins") {
  constexpr DataFormat first = DataFormat::ChannelsFirst;
  const Symbol x = Input({7, 6, 2});
  const Symbol row = Reshape({7, 12})(x);
  const Model model(
      x,
      {Conv2D(2, {2, 3}, {.strides = 2, .padding = Padding::Same, .dilationRate = {2, 1}, .activation = "softmax"})(x),
       Conv2D(2, 2, {.strides = {1, 2}, .dataFormat = first, .dilationRate = {3, 1}, .activation = "softmax"})(x),
       UpSampling2D({2, 3}, {.interpolation = Interpolation::Bilinear, .halfPixelCenters = false})(x),
       Cropping1D({1, 2}, {.dataFormat = first})(row)});
  checkStandsIn(model, {noise({2, 7, 6, 2})});
}

TEST_CASE("a mask reaches a recurrent layer with a state, and outlives attention, in a saved model too") {
  const Symbol ids = Input({4}, {.dtype = DType::Int32});
  const Symbol x = Embedding(3, 2, {.maskZero = true})(ids);
  const Symbol attended = Add()({x, MultiHeadAttention(1, 2)({x, x})});
  const Model model(ids, GRU(2)(attended, {.initialState = {GRU(2)(x)}}));
  checkStandsIn(model, {Tensor::of<std::int32_t>({2, 4}, {1, 2, 0, 0, 0, 2, 0, 1})});
}

TEST_CASE("a layer gives up a name that Keras may need for the ops that compute a mask") {
  const auto savedNames = [](bool masks, bool needsMask) {
    const Symbols inputs{Input({4}, {.dtype = DType::Int32, .name = "ids"}), Input({4, 2}, {.name = "any_one"})};
    const Symbol words = Embedding(3, 2, {.maskZero = masks, .name = "not_equal_12"})(inputs[0]);
    const Symbol joined = Concatenate({.name = "concatenate"})({words, inputs[1]});
    const Model model(inputs, needsMask ? LSTM(2, {.name = "last"})(joined) : Dense(2, {.name = "last"})(joined));
    checkStandsIn(model, {Tensor::of<std::int32_t>({1, 4}, {1, 2, 0, 0}), noise({1, 4, 2})});
    std::string names;
    for (const LayerPtr& layer : modelFromJson(modelToJson(model)).layers()) names += layer->name() + " ";
    return names;
  };
  CHECK(savedNames(true, true) == "ids not_equal_12_ any_one concatenate_ last ");
  CHECK(savedNames(false, true) == "ids not_equal_12 any_one concatenate last ");
  CHECK(savedNames(true, false) == "ids not_equal_12 any_one concatenate last ");
}

TEST_CASE("a shared layer's stand-in is shared, and saving leaves the model as it was") {
  const Symbol x = Input({3});
  const Highway highway({.name = "highway"});
  const Model model(x, highway(highway(x)));
  checkStandsIn(model, {noise({2, 3})});
  CHECK(modelFromJson(modelToJson(model)).paramCount() == 24);
  CHECK(*highway.parentModel() == model);
  CHECK(highway.outboundLayers().size() == 1);
}

TEST_CASE("models that share a layer are merged, since Keras could not reload them") {
  const Dense shared(3, {.name = "shared"});
  const auto tower = [&](bool trainable) {
    Sequential model({3});
    model.add(shared).add(Dense(3, {.trainable = trainable, .name = "own"}));
    return model;
  };
  const Symbol x = Input({3});
  const Model model(x, tower(true)(tower(false)(x)));
  checkStandsIn(model, {noise({2, 3})});
  const Model saved = modelFromJson(modelToJson(model));
  CHECK(saved.layers().size() == 4);
  CHECK(saved.paramCount() == 36);
  CHECK(saved.trainableParamCount() == 24);
}

TEST_CASE("an .h5 file has no Normalization where Keras would ignore its statistics") {
  const Scratch scratch;
  saveModel(Sequential({3}).add(Sequential({3}).add(Normalization())), scratch / "nested.h5");
  CHECK(readFile(scratch / "nested.h5").find(R"("Normalization")") == std::string::npos);
  const Model piped = Sequential({3}).add(Pipeline({Normalization().share()}));
  CHECK_REFUSES(ValueError, "save as .keras", saveModel(piped, scratch / "pipeline.h5"));
}

TEST_CASE("a Sequential model stays one while its stand-ins form a chain") {
  Sequential model({3});
  model.add(MaxoutDense(2, 3, {.name = "maxout"})).add(ThresholdedReLU({.theta = 0.1F}));
  const Model saved = modelFromJson(modelToJson(model));
  CHECK(saved.className() == "Sequential");
  CHECK(saved.layer("maxout").outputShape() == Shape{None, 2});
}

}  // namespace
}  // namespace lamina::test
