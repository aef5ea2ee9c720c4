#include "core/ids.hpp"
#include "core/tensor_access.hpp"
#include "engine/fields.hpp"
#include "layers/evaluation.hpp"
#include "layers/vocabulary.hpp"
#include "preprocessing/encoding.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

using Settings = Vocabulary::Settings;

std::string tokenFrom(const ConfigValue& value, DType type) {
  return type == DType::String ? value.text() : std::to_string(value.as<std::int64_t>());
}

ConfigValue valueOf(const std::string& token, DType type) {
  return type == DType::String ? ConfigValue(token) : ConfigValue(parseIntegerToken(token));
}

bool hashesIntegers(const std::string& method) {
  if (method != "floormod" && method != "farmhash") {
    fail<ValueError>("oov_method must be floormod or farmhash, but got {}", quote(method));
  }
  return method == "farmhash";
}

template <class Options>
std::shared_ptr<Vocabulary> vocabularyFrom(const Options& options, DType type) {
  Settings settings{type, options.maxTokens, {}, options.outputMode, options.padToMaxTokens, options.invert};
  if (options.maskToken) settings.reserved.maskToken = fmt::to_string(*options.maskToken);
  settings.reserved.unknownToken = fmt::to_string(options.oovToken);
  settings.reserved.unknownCount = options.numOovIndices;
  settings.reserved.salt = saltOf(options.salt);
  if constexpr (requires { options.oovMethod; }) settings.reserved.hashesIntegers = hashesIntegers(options.oovMethod);
  std::vector<std::string> tokens;
  tokens.reserve(options.vocabulary.size());
  for (const auto& token : options.vocabulary) tokens.push_back(fmt::to_string(token));
  return std::make_shared<Vocabulary>(settings, std::move(tokens), options.idfWeights);
}

/// The options that TextVectorization lacks.
void describeLookup(Fields& fields, Settings& settings) {
  const DType type = settings.tokenType;
  ReservedIds& reserved = settings.reserved;
  ConfigValue mask = reserved.maskToken ? valueOf(*reserved.maskToken, type) : ConfigValue();
  ConfigValue unknown = valueOf(reserved.unknownToken, type);
  std::string method = reserved.hashesIntegers ? "farmhash" : "floormod";
  std::vector<std::int64_t> salt;
  if (reserved.salt) salt.assign(reserved.salt->begin(), reserved.salt->end());
  fields("num_oov_indices", reserved.unknownCount);
  fields("mask_token", mask);
  fields("oov_token", unknown);
  fields("invert", settings.invert);
  fields("oov_method", method);
  describeSalt(fields, salt);
  if (!mask.isNull()) reserved.maskToken = tokenFrom(mask, type);
  if (!unknown.isNull()) reserved.unknownToken = tokenFrom(unknown, type);
  reserved.hashesIntegers = hashesIntegers(method);
  reserved.salt = saltOf(salt);
}

Tensor integersOf(const std::vector<std::string>& tokens) {
  std::vector<std::int64_t> numbers(tokens.size());
  std::ranges::transform(tokens, numbers.begin(), parseIntegerToken);
  return Tensor::of<std::int64_t>({tokens.size()}, std::move(numbers));
}

}  // namespace

Tensor VocabularyLayer::vocabulary() const {
  const std::vector<std::string> listed = tokens().listTokens();
  return tokens().settings().tokenType == DType::String ? Tensor::of({listed.size()}, listed) : integersOf(listed);
}

void VocabularyLayer::adapt(const Tensor& data) {
  TokenCensus census;
  withContext([&] { return label(*this); },
              [&] {
                forEachDocument(data, [&](std::span<const std::string> document) { census.add(document); });
                vocabulary_->adapt(census);
              });
}

const Vocabulary& VocabularyLayer::tokens() const {
  if (!vocabulary_) throw ValueError("the layer was moved from");
  return *vocabulary_;
}

void VocabularyLayer::describeVocabulary(Fields& fields) {
  Settings settings = tokens().settings();
  const Vocabulary::Contents contents = tokens().contents();
  ConfigValue::List known;
  for (const std::string& token : tokens().listTokens()) known.push_back(valueOf(token, settings.tokenType));
  ConfigValue listed = known.empty() ? ConfigValue() : ConfigValue(std::move(known));
  auto weights = contents.idfWeights.empty() ? std::nullopt : std::optional(contents.idfWeights);
  if (contents.table) settings.declaredSize = contents.table->size();

  fields("max_tokens", settings.maxTokens);
  describeOutputMode(fields, settings.mode);
  fields("pad_to_max_tokens", settings.padToMaxTokens);
  if (className() != "TextVectorization") describeLookup(fields, settings);
  fields("vocabulary", listed);
  fields("idf_weights", weights);
  fields("vocabulary_size", settings.declaredSize);
  if (!fields.isReading()) return;

  if (listed.isText())
    fail<ValueError>("its vocabulary is in the file {}, which lamina does not open", listed.toString());
  std::vector<std::string> given;
  for (const ConfigValue& token : listed.isNull() ? ConfigValue::List() : listed.list()) {
    given.push_back(tokenFrom(token, settings.tokenType));
  }
  setUp(std::make_shared<Vocabulary>(settings, std::move(given), weights.value_or(std::vector<float>())));
}

Lookup::Lookup(const StringLookupOptions& options) : VocabularyLayer(options.name) {
  setUp(vocabularyFrom(options, DType::String));
}

Lookup::Lookup(const IntegerLookupOptions& options) : VocabularyLayer(options.name) {
  setUp(vocabularyFrom(options, DType::Int64));
}

std::string Lookup::className() const {
  return tokens().settings().tokenType == DType::String ? "StringLookup" : "IntegerLookup";
}

void Lookup::describe(Fields& fields) { describeVocabulary(fields); }

Tensor Lookup::transform(const Tensor& x, Context& context) const {
  const Settings& settings = tokens().settings();
  const Vocabulary::Contents contents = tokens().read(context);
  const Tensor input = toIds(x, settings.invert ? DType::Int64 : settings.tokenType);
  const bool runs = Evaluation::of(context).computesValues();
  if (settings.invert) {
    if (!runs) return TensorAccess::abstract({x.shape(), settings.tokenType});
    if (settings.tokenType == DType::String) return spell(input, contents.table);
    const Tensor isKnown = ops::logicalAnd(ops::greaterEqual(input, 0), ops::less(input, contents.table->size()));
    return ops::where(isKnown, ops::take(vocabulary(), ops::where(isKnown, input, 0)),
                      parseIntegerToken(settings.reserved.unknownToken));
  }
  Tensor ids = runs ? lookUp(input, contents.table) : TensorAccess::abstract({x.shape(), DType::Int64});
  if (settings.mode == OutputMode::Int) return ids;
  const Tensor encoded = encodeIds(ids, settings.mode, tokens().depth());
  return runs && settings.mode == OutputMode::TfIdf ? encoded * tokens().paddedWeights(contents) : encoded;
}

void Lookup::forEachDocument(const Tensor& data, const DocumentVisitor& visit) const {
  const Tensor values = toIds(data, tokens().settings().tokenType);
  const std::int64_t documents = data.rank() > 1 ? data.shape()[0].value() : 1;
  const std::int64_t length = data.shape().slice(data.rank() > 1 ? 1 : 0).elementCount();
  std::vector<std::string> numbers(values.dtype() == DType::String ? 0 : length);
  for (std::int64_t document = 0; document < documents; ++document) {
    if (values.dtype() == DType::String) {
      visit(values.values<std::string>().subspan(document * length, length));
      continue;
    }
    std::ranges::transform(values.values<std::int64_t>().subspan(document * length, length), numbers.begin(),
                           [](std::int64_t number) { return std::to_string(number); });
    visit(numbers);
  }
}

}  // namespace lamina::detail
