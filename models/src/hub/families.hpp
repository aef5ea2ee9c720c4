// The families, and what their builders share. A builder's layers need KerasHub's classes and its wiring, since the
// saved weights go by those.
#pragma once

#include <lamina/layers.hpp>

#include "models/hub_families.hpp"

namespace lamina::detail {

HubFamily bertFamily();
HubFamily distilBertFamily();
HubFamily robertaFamily();
HubFamily gpt2Family();
HubFamily llama3Family();
HubFamily vitFamily();
HubFamily resNetFamily();

using NamedSymbols = std::map<std::string, Symbol>;

std::string transformerName(int index);

Initializer bertInitializer();
HubTokens bertTokens(HubSettings& tokenizer);

/// From the sum of the embeddings to the last TransformerEncoder.
Symbol encoderStack(Symbol x, const Symbol& paddingMask, const char* activation, float epsilon, HubSettings& settings);

/// The same with a TokenAndPositionEmbedding before it.
HubWiring plainEncoder(const std::string& embeddingName, float epsilon, HubSettings& settings);

/// x[:, 0]
Symbol firstStep(const Symbol& x);

/// Dropout, and a Dense layer for the classes.
Symbol classScores(const Symbol& x, float usualDropout, const Initializer& initializer, const std::string& name,
                   HubSettings& settings);

/// A score for each token, from the backbone's own embedding.
Symbol tokenScores(const Model& backbone, const Symbols& features, HubSettings& settings);

}  // namespace lamina::detail
