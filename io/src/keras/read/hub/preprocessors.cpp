#include "keras/read/hub/preprocessors.hpp"

#include "io/json.hpp"
#include "layers/registry.hpp"
#include "layers/state.hpp"

namespace lamina::detail {
namespace {

using Texts = std::vector<std::string>;

/// Keeps a tokenizer's files as they are, to save them again.
class TokenizerFiles {
 public:
  TokenizerFiles(const std::optional<Archive>& files, HubOrigin& origin) : files_(&files), origin_(&origin) {}

  /// Its folder depends on the kind of file and on the release.
  const std::string& read(const std::string& name) const {
    for (const std::string& path : *files_ ? (*files_)->list("assets") : Texts()) {
      if (!path.ends_with("tokenizer/" + name)) continue;
      return origin_->tokenizerFiles[name] = (*files_)->open(path, maxJsonBytes).readAll(maxJsonBytes);
    }
    fail<FormatError>("its {} is missing: only a .keras file or a whole preset has it", name);
  }

 private:
  const std::optional<Archive>* files_;
  HubOrigin* origin_;
};

Texts specialsOf(const HubTokens& tokens) {
  Texts all = tokens.others;
  all.insert(all.end(), tokens.ends.begin(), tokens.ends.end());
  all.push_back(tokens.start);
  if (!tokens.padding.empty()) all.push_back(tokens.padding);
  return all;
}

SubwordsPtr readBytePair(HubSettings& settings, const HubTokens& tokens, const TokenizerFiles& files) {
  const std::string& json = files.read("vocabulary.json");
  NumberedTokens vocabulary;
  withContext("vocabulary.json", [&] {
    const ConfigValue ids = parseJson(json);
    for (const auto& [token, id] : ids.config()) vocabulary.emplace_back(token, id.as<std::int32_t>());
  });
  return makeBytePair(
      vocabulary, files.read("merges.txt"),
      {settings.get("add_prefix_space", false), settings.get("unsplittable_tokens", specialsOf(tokens))});
}

SubwordsPtr readWordPiece(HubSettings& settings, const HubTokens& tokens, const TokenizerFiles& files) {
  if (!settings.get("split", true))
    throw FormatError("lamina does not support a tokenizer that takes words, not texts");
  WordPieceSettings own;
  own.lowercases = settings.get("lowercase", own.lowercases);
  own.stripsAccents = settings.get("strip_accents", own.stripsAccents);
  own.splitsCjk = settings.get("split_on_cjk", own.splitsCjk);
  own.suffixIndicator = settings.get("suffix_indicator", own.suffixIndicator);
  own.unknownToken = settings.get("oov_token", own.unknownToken);
  const auto added = settings.get<Texts>("special_tokens", {});
  if (settings.get("special_tokens_in_strings", false)) {
    own.wholeTokens = specialsOf(tokens);
    own.wholeTokens.insert(own.wholeTokens.end(), added.begin(), added.end());
  }
  return makeWordPiece(files.read("vocabulary.txt"), std::move(own));
}

Packing packingOf(HubSettings& settings, bool isCausal, const Subwords& subwords, const HubTokens& tokens) {
  Packing packing;
  packing.isCausal = isCausal;
  packing.length = settings.get("sequence_length", usualSequenceLength(isCausal));
  if (!isCausal || settings.get("add_start_token", true)) packing.start = {subwords.idOf(tokens.start)};
  if (!isCausal || settings.get("add_end_token", true)) packing.end = {subwords.idOf(tokens.ends[0])};
  packing.separator.assign(tokens.separators, subwords.idOf(tokens.ends[0]));
  packing.padding = tokens.padding.empty() ? 0 : subwords.idOf(tokens.padding);
  const auto truncate = settings.get<std::string>("truncate", "round_robin");
  packing.cutsInTurn = truncate == "round_robin";
  if (!packing.cutsInTurn && truncate != "waterfall") fail<ValueError>("there is no truncate {}", quote(truncate));
  return packing;
}

Preprocessed readTextPreprocessor(const Config& object, HubSettings& settings, const HubFamily& family,
                                  const Model& backbone, const HubReading& reading) {
  HubOrigin origin;
  HubTokens tokens;
  const auto tokenizer = settings.get<Config>("tokenizer");
  checkHubClass(tokenizer, {family.classOf("Tokenizer")});
  const SubwordsPtr subwords = reading.read(tokenizer, [&](HubSettings& own) {
    tokens = family.tokens(own);
    return (tokens.isBytePair ? readBytePair : readWordPiece)(own, tokens, {*reading.files, origin});
  });
  origin.startToken = tokens.start;
  origin.caveat = tokens.caveat;
  for (const std::string& token : tokens.ends) origin.stopIds.push_back(subwords->idOf(token));
  for (const std::string& token : specialsOf(tokens)) origin.specialIds.push_back(subwords->idOf(token));

  const TextPreprocessor layer(object.get<std::string>("class_name"), "preprocessor", subwords,
                               packingOf(settings, family.task == "CausalLM", *subwords, tokens),
                               backbone.inputNames());
  const Symbol text = settings.onlyInput({{None}, DType::String}, "text");
  return {text, layer.invoke({text}), std::move(origin)};
}

Symbol applyBuiltIn(const Symbol& x, std::string_view className, const Config& options, const std::string& name) {
  const LayerPtr layer = makeBuiltIn(className, options, {});
  LayerAccess::state(*layer).name = name;
  return (*layer)(x);
}

Preprocessed readImageConverter(HubSettings& settings, const Symbol& wanted) {
  const auto size = settings.get<std::vector<int>>("image_size", {});
  const Symbol pixels =
      settings.onlyInput({size.empty() ? wanted.shape() : wanted.shape().with(1, None).with(2, None)}, "images");
  Config resizing{{"interpolation", settings.get<std::string>("interpolation", "bilinear")},
                  {"antialias", settings.get("antialias", false)},
                  {"crop_to_aspect_ratio", settings.get("crop_to_aspect_ratio", true)},
                  {"pad_to_aspect_ratio", settings.get("pad_to_aspect_ratio", false)}};
  Symbol x = pixels;
  if (!size.empty()) {
    resizing.set("height", size.front());
    resizing.set("width", size.back());
    x = applyBuiltIn(x, "Resizing", resizing, "resizing");
  }
  const Config rescaling{{"scale", settings.get<ConfigValue>("scale", 1)},
                         {"offset", settings.get<ConfigValue>("offset", 0)}};
  return {pixels, {applyBuiltIn(x, "Rescaling", rescaling, "preprocessor")}};
}

}  // namespace

Preprocessed readPreprocessor(const Config& object, const HubFamily& family, const Model& backbone,
                              const HubReading& reading) {
  const std::string general = std::string(family.task) + "Preprocessor";
  checkHubClass(object, {family.classOf(general), general, family.classOf("Preprocessor")});
  Preprocessed result = reading.read(object, [&](HubSettings& settings) -> Preprocessed {
    if (family.tokens != nullptr) return readTextPreprocessor(object, settings, family, backbone, reading);
    const auto converter = settings.get<Config>("image_converter", {});
    if (converter.empty()) {
      const Symbol images = settings.onlyInput(backbone.input().type(), "images");
      return {images, {images}};
    }
    checkHubClass(converter, {family.classOf("ImageConverter"), "ImageConverter"});
    return reading.read(converter, [&](HubSettings& own) { return readImageConverter(own, backbone.input()); });
  });
  result.origin.hasPreprocessor = true;
  return result;
}

}  // namespace lamina::detail
