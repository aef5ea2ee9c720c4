#include <lamina/layers/initializers.hpp>

#include <lamina/core/ops/layout.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/random.hpp"
#include "initializers/fill.hpp"
#include "layers/naming.hpp"
#include "layers/registry.hpp"

#include <algorithm>
#include <array>

namespace lamina {

using namespace detail;

namespace {

struct Kind {
  std::string_view className;
  void (*fill)(const Fill& fill);
};

constexpr std::array kinds = std::to_array<Kind>({
    {"Zeros", [](const Fill& fill) { std::ranges::fill(fill.values, 0.0F); }},
    {"Ones", [](const Fill& fill) { std::ranges::fill(fill.values, 1.0F); }},
    {"Constant", fillConstant},
    {"Identity", fillIdentity},
    {"RandomNormal", [](const Fill& fill) { fillNormal(fill, false); }},
    {"TruncatedNormal", [](const Fill& fill) { fillNormal(fill, true); }},
    {"RandomUniform", fillUniform},
    {"VarianceScaling",
     [](const Fill& fill) {
       fillScaled(fill, fill.config->get("scale", 1.0), fill.config->get<std::string>("mode", "fan_in"),
                  fill.config->get<std::string>("distribution", "truncated_normal"));
     }},
    {"GlorotNormal", [](const Fill& fill) { fillScaled(fill, 1, "fan_avg", "truncated_normal"); }},
    {"GlorotUniform", [](const Fill& fill) { fillScaled(fill, 1, "fan_avg", "uniform"); }},
    {"HeNormal", [](const Fill& fill) { fillScaled(fill, 2, "fan_in", "truncated_normal"); }},
    {"HeUniform", [](const Fill& fill) { fillScaled(fill, 2, "fan_in", "uniform"); }},
    {"LecunNormal", [](const Fill& fill) { fillScaled(fill, 1, "fan_in", "truncated_normal"); }},
    {"LecunUniform", [](const Fill& fill) { fillScaled(fill, 1, "fan_in", "uniform"); }},
    {"Orthogonal", fillOrthogonal},
    {"STFT", fillFourier},
});

/// By class name, by that name in snake case, or by one of Keras' other names. Null if there is none.
const Kind* findKind(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> aliases{
      {{"zero", "Zeros"},
       {"one", "Ones"},
       {"normal", "RandomNormal"},
       {"uniform", "RandomUniform"},
       {"OrthogonalInitializer", "Orthogonal"},
       {"IdentityInitializer", "Identity"},
       {"STFTInitializer", "STFT"}}};
  for (const auto& [alias, className] : aliases) {
    if (name == alias) name = className;
  }
  const auto* found = std::ranges::find_if(
      kinds, [name](const Kind& kind) { return kind.className == name || snakeCase(kind.className) == name; });
  return found != kinds.end() ? found : nullptr;
}

const Kind& requireKind(std::string_view name) {
  const Kind* kind = findKind(name);
  if (kind == nullptr) {
    std::vector<std::string> names(kinds.size());
    std::ranges::transform(kinds, names.begin(), [](const Kind& known) { return snakeCase(known.className); });
    fail<ValueError>("there is no initializer named {}. The names are {}", quote(name), fmt::join(names, ", "));
  }
  return *kind;
}

Config normalConfig(const NormalOptions& options) {
  return {{"mean", options.mean}, {"stddev", options.stddev}, {"seed", options.seed}};
}

}  // namespace

bool detail::isKnownInitializer(std::string_view className) { return findKind(className) != nullptr; }

Initializer::Initializer(const std::string& name) : className_(requireKind(name).className) {}

Initializer::Initializer(std::string className, Config config)
    : className_(std::move(className)), config_(std::move(config)) {
  if (const Kind* kind = findKind(className_)) className_ = kind->className;
}

Tensor Initializer::operator()(const Shape& shape, std::optional<std::uint64_t> seed) const {
  if (className_ == "UnitForgetGate") {
    const Initializer others(config_.get<std::string>("class_name"), config_.get<Config>("config"));
    Tensors gates = ops::split(others(shape, seed), 4);
    gates[1] = Tensor::full(gates[1].shape(), 1);
    return ops::concatenate(gates);
  }
  const Kind& kind = requireKind(className_);
  checkMemoryBudget(byteCount({shape}), "a weight");
  if (const auto own = config_.get<std::optional<std::int64_t>>("seed", {})) seed = randomBits(*own, 0);
  std::vector<float> values(shape.elementCount());
  kind.fill({&config_, shape, seed ? *seed : nextSeed(), values});
  return {shape, std::move(values)};
}

namespace initializers {

Initializer Zeros() { return "Zeros"; }
Initializer Ones() { return "Ones"; }
Initializer Constant(float value) { return {"Constant", {{"value", value}}}; }
Initializer Identity(float gain) { return {"Identity", {{"gain", gain}}}; }
Initializer RandomNormal(const NormalOptions& options) { return {"RandomNormal", normalConfig(options)}; }
Initializer TruncatedNormal(const NormalOptions& options) { return {"TruncatedNormal", normalConfig(options)}; }
Initializer GlorotNormal(const SeedOptions& options) { return {"GlorotNormal", {{"seed", options.seed}}}; }
Initializer GlorotUniform(const SeedOptions& options) { return {"GlorotUniform", {{"seed", options.seed}}}; }
Initializer HeNormal(const SeedOptions& options) { return {"HeNormal", {{"seed", options.seed}}}; }
Initializer HeUniform(const SeedOptions& options) { return {"HeUniform", {{"seed", options.seed}}}; }
Initializer LecunNormal(const SeedOptions& options) { return {"LecunNormal", {{"seed", options.seed}}}; }
Initializer LecunUniform(const SeedOptions& options) { return {"LecunUniform", {{"seed", options.seed}}}; }

Initializer RandomUniform(const UniformOptions& options) {
  return {"RandomUniform", {{"minval", options.minval}, {"maxval", options.maxval}, {"seed", options.seed}}};
}

Initializer VarianceScaling(const VarianceScalingOptions& options) {
  return {"VarianceScaling",
          {{"scale", options.scale},
           {"mode", options.mode},
           {"distribution", options.distribution},
           {"seed", options.seed}}};
}

Initializer Orthogonal(const OrthogonalOptions& options) {
  return {"Orthogonal", {{"gain", options.gain}, {"seed", options.seed}}};
}

Initializer STFT(const STFTInitializerOptions& options) {
  return {"STFT",
          {{"side", options.side},
           {"window", options.window},
           {"scaling", options.scaling},
           {"periodic", options.periodic}}};
}

}  // namespace initializers
}  // namespace lamina
