#include "layers/registry.hpp"

#include <lamina/layers.hpp>

#include "engine/fields.hpp"
#include "layers/added_measures.hpp"
#include "layers/state.hpp"
#include "layers/vocabulary.hpp"

#include <map>

namespace lamina::detail {
namespace {

/// Makes a layer with its default options, and placeholders for the arguments that a config must give.
using Factory = std::shared_ptr<BuiltInLayer> (*)();

template <class Kind, auto... Placeholders>
std::shared_ptr<BuiltInLayer> make() {
  return std::make_shared<Kind>(Placeholders...);
}

template <class Kind, class... Arguments>
std::shared_ptr<BuiltInLayer> makeEmpty() {
  return std::make_shared<Kind>(Arguments()...);
}

template <class Kind, class Inner>
std::shared_ptr<BuiltInLayer> makeAround() {
  return std::make_shared<Kind>(Inner(1));
}

using Amounts = std::vector<int>;

struct Family {
  std::string_view name;
  std::vector<Factory> factories;
};

constexpr std::string_view hubFamily = "hub";

/// An explicit table, since a linker drops self-registering objects from a static library.
std::vector<Family> families() {
  return {
      {"core",
       {make<Dense, 1>, makeEmpty<EinsumDense, std::string, Shape>, make<Identity>, make<Embedding, 1, 1>,
        make<ReversibleEmbedding, 1, 1>, make<Masking>, make<Highway>, make<MaxoutDense, 1>, make<AddLoss>,
        make<AddMetric>}},
      {"activation",
       {makeEmpty<Activation, ActivationFunction>, make<ELU>, make<LeakyReLU>, make<PReLU>, make<ReLU>, make<Softmax>,
        make<ThresholdedReLU>, make<ParametricSoftplus>, make<SReLU>}},
      {"convolution",
       {make<Conv1D, 1, 1>, make<Conv2D, 1, 1>, make<Conv3D, 1, 1>, make<Conv1DTranspose, 1, 1>,
        make<Conv2DTranspose, 1, 1>, make<Conv3DTranspose, 1, 1>, make<DepthwiseConv1D, 1>, make<DepthwiseConv2D, 1>,
        make<SeparableConv1D, 1, 1>, make<SeparableConv2D, 1, 1>, make<LocallyConnected1D, 1, 1>,
        make<LocallyConnected2D, 1, 1>}},
      {"pooling",
       {make<MaxPooling1D>, make<MaxPooling2D>, make<MaxPooling3D>, make<AveragePooling1D>, make<AveragePooling2D>,
        make<AveragePooling3D>, make<GlobalMaxPooling1D>, make<GlobalMaxPooling2D>, make<GlobalMaxPooling3D>,
        make<GlobalAveragePooling1D>, make<GlobalAveragePooling2D>, make<GlobalAveragePooling3D>,
        make<AdaptiveMaxPooling1D, 1>, make<AdaptiveMaxPooling2D, 1>, make<AdaptiveMaxPooling3D, 1>,
        make<AdaptiveAveragePooling1D, 1>, make<AdaptiveAveragePooling2D, 1>, make<AdaptiveAveragePooling3D, 1>}},
      {"reshaping",
       {make<ZeroPadding1D>, make<ZeroPadding2D>, make<ZeroPadding3D>, make<Cropping1D>, make<Cropping2D>,
        make<Cropping3D>, makeEmpty<ZeroPadding, Amounts, Amounts>, makeEmpty<ConstantPadding, Amounts, Amounts>,
        makeEmpty<CircularPadding, Amounts, Amounts>, makeEmpty<ReflectionPadding, Amounts, Amounts>,
        makeEmpty<ReplicationPadding, Amounts, Amounts>, make<Flatten>, makeEmpty<Reshape, Shape>, make<Permute, 1>,
        make<RepeatVector, 1>, make<UpSampling1D>, make<UpSampling2D>, make<UpSampling3D>}},
      {"merging",
       {make<Add>, make<Subtract>, make<Multiply>, make<Average>, make<Maximum>, make<Minimum>, make<Concatenate>,
        make<Dot, 1>, makeEmpty<CustomScaleLayer, float>}},
      {"recurrent",
       {make<SimpleRNN, 1>, make<GRU, 1>, make<LSTM, 1>, make<ConvLSTM1D, 1, 1>, make<ConvLSTM2D, 1, 1>,
        make<ConvLSTM3D, 1, 1>, makeAround<RNN, LSTMCell>, make<SimpleRNNCell, 1>, make<GRUCell, 1>, make<LSTMCell, 1>,
        makeEmpty<StackedRNNCells, Layers>, Fields::blank<Bidirectional>, makeAround<TimeDistributed, Dense>}},
      {"attention",
       {make<Attention>, make<AdditiveAttention>, make<MultiHeadAttention, 1, 1>, make<GroupQueryAttention, 1, 1, 1>}},
      {"normalization",
       {make<BatchNormalization>, make<LayerNormalization>, make<GroupNormalization>, make<RMSNormalization>,
        make<UnitNormalization>, makeAround<SpectralNormalization, Dense>, makeEmpty<LayerScale, float, int>}},
      {"regularization",
       {makeEmpty<Dropout, float>, makeEmpty<AlphaDropout, float>, makeEmpty<SpatialDropout1D, float>,
        makeEmpty<SpatialDropout2D, float>, makeEmpty<SpatialDropout3D, float>, makeEmpty<GaussianDropout, float>,
        makeEmpty<GaussianNoise, float>, make<ActivityRegularization>, makeEmpty<StochasticDepth, float>}},
      {"preprocessing",
       {make<Rescaling, 1>,
        make<Normalization>,
        makeEmpty<Pipeline, Layers>,
        make<CategoryEncoding, 1>,
        makeEmpty<Discretization, std::vector<float>>,
        make<Hashing, 1>,
        make<HashedCrossing, 1>,
        make<StringLookup>,
        make<IntegerLookup>,
        make<TextVectorization>,
        make<Resizing, 1, 1>,
        make<CenterCrop, 1, 1>,
        make<AutoContrast>,
        make<ContrastLimitedAdaptiveHistogramEqualization>,
        make<MelSpectrogram>,
        make<STFTSpectrogram>,
        make<RandomFlip>,
        make<RandomRotation, 0>,
        make<RandomZoom, 0>,
        make<RandomTranslation, 0, 0>,
        make<RandomCrop, 1, 1>,
        make<RandomContrast, 0>,
        make<RandomBrightness, 0>,
        make<AugMix>,
        make<CutMix>,
        make<Equalization>,
        make<MaxNumBoundingBoxes>,
        make<MixUp>,
        make<RandAugment>,
        make<RandomColorDegeneration>,
        make<RandomColorJitter>,
        make<RandomElasticTransform>,
        make<RandomErasing>,
        make<RandomGaussianBlur>,
        make<RandomGrayscale>,
        make<RandomHeight>,
        make<RandomHue>,
        make<RandomInvert>,
        make<RandomPerspective>,
        make<RandomPosterization>,
        make<RandomSaturation>,
        make<RandomSharpness>,
        make<RandomShear>,
        make<RandomWidth>,
        make<Solarization>}},
      {hubFamily,
       {make<hub::TransformerEncoder, 1, 1>, make<hub::TransformerDecoder, 1, 1>, make<hub::FNetEncoder, 1>,
        make<hub::PositionEmbedding, 1>, make<hub::TokenAndPositionEmbedding, 1, 1, 1>, make<hub::SinePositionEncoding>,
        make<hub::RotaryEmbedding>, make<hub::LlamaLayerNorm>, make<hub::LlamaTransformerDecoder, 1, 1, 1>,
        make<hub::ViTPatchingAndEmbedding, 1, 1, 1>, make<hub::ViTEncoder, 1, 1, 1, 1>}},
  };
}

struct BuiltInClass {
  std::string_view family;
  Factory make;
};

const std::map<std::string, BuiltInClass, std::less<>>& classes() {
  static const auto byName = [] {
    std::map<std::string, BuiltInClass, std::less<>> found;
    for (const auto& [family, factories] : families()) {
      for (const Factory factory : factories) found[factory()->className()] = {family, factory};
    }
    return found;
  }();
  return byName;
}

/// A layer's config, with numbers in the places of the layers inside it.
struct DetachedConfig {
  explicit DetachedConfig(const Layer& layer)
      : config(configOf(layer, [this](const Layer& held) {
          inner.push_back(held.share());
          return Config{{"index", inner.size() - 1}};
        })) {}

  const LayerPtr& find(const ConfigValue& held) const { return inner.at(held.config().get<std::size_t>("index")); }

  Layers inner;
  Config config;
};

}  // namespace

std::vector<std::string> builtInClassNames() {
  std::vector<std::string> names;
  for (const auto& [name, known] : classes()) {
    if (known.family != hubFamily) names.push_back(name);
  }
  return names;
}

bool isBuiltInClass(std::string_view className) { return classes().contains(className) && !isHubClass(className); }

bool isHubClass(std::string_view className) { return familyOfClass(className) == hubFamily; }

bool isHubLayer(const Layer& layer) {
  return dynamic_cast<const BuiltInLayer*>(&layer) != nullptr && isHubClass(layer.className());
}

std::string_view familyOfClass(std::string_view className) {
  const auto found = classes().find(className);
  return found != classes().end() ? found->second.family : "";
}

LayerPtr makeBuiltIn(std::string_view className, const Config& config, const DecodeLayer& decode) {
  const std::shared_ptr<BuiltInLayer> layer = classes().at(std::string(className)).make();
  Fields::read(*layer, config, decode);
  readCommonOptions(config, *layer);
  return layer;
}

LayerPtr remake(const Layer& layer, const std::function<LayerPtr(const Layer&)>& remakeOther) {
  if (!isBuiltInClass(layer.className()) && !isHubLayer(layer)) return remakeOther(layer);
  const DetachedConfig detached(layer);
  LayerPtr copy = makeBuiltIn(layer.className(), detached.config,
                              [&](const ConfigValue& held) { return remake(*detached.find(held), remakeOther); });
  LayerAccess::state(*copy).name = layer.name();
  LayerAccess::state(*copy).trainable = layer.isTrainable();
  return copy;
}

LayerPtr cloneLayer(const Layer& layer, const ReplaceLayer& cloneInner) {
  if (Vocabulary::of(layer) != nullptr) return remake(layer, cloneInner);  // whose handles all have one vocabulary
  const auto state = std::make_shared<LayerState>();
  state->name = layer.name();
  state->trainable = layer.isTrainable();
  state->keepsOwnFlag = true;
  state->common = LayerAccess::state(layer).common;
  if (std::optional<Lora>& lora = state->common.lora) lora = Lora{lora->rank, lora->options};
  LayerPtr clone = layer.share();
  LayerAccess::setState(*clone, state);
  if (auto* builtIn = dynamic_cast<BuiltInLayer*>(clone.get())) {
    Fields::replaceLayers(*builtIn, cloneInner);
  } else {
    state->cloneInner = cloneInner;
  }
  return clone;
}

LayerPtr withOptions(const Layer& layer, const Config& changes) {
  DetachedConfig detached(layer);
  for (const auto& [key, value] : changes) detached.config.set(key, value);
  LayerPtr changed = layer.share();
  Fields::read(dynamic_cast<BuiltInLayer&>(*changed), detached.config,
               [&](const ConfigValue& held) { return detached.find(held); });
  return changed;
}

Config configOf(const Layer& layer, const EncodeLayer& encode) {
  const auto* builtIn = dynamic_cast<const BuiltInLayer*>(&layer);
  if (builtIn != nullptr) return Fields::write(*builtIn, encode);
  Config config = layer.config();
  writeCommonOptions(layer, config);
  return config;
}

}  // namespace lamina::detail
