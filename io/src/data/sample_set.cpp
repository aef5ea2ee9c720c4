#include "data/sample_set.hpp"

#include "core/fail.hpp"
#include "models/shuffling.hpp"

#include <algorithm>
#include <future>
#include <numeric>

namespace lamina {

using namespace detail;

struct SampleSet::State {
  struct Settings {
    std::shared_ptr<const SampleRecipe> recipe;
    std::vector<std::int64_t> samples;
    std::int64_t batchSize;
    std::int64_t splittingSeed;
    std::optional<std::int64_t> shufflingSeed;
  };

  explicit State(Settings given) : settings(std::move(given)) { arrange(0); }

  void arrange(int epoch) {
    order = settings.samples;
    if (settings.shufflingSeed) shuffleForEpoch(order, *settings.shufflingSeed, epoch);
    ahead = {};
  }

  std::function<Batch()> taskFor(std::int64_t index) const {
    const auto first = order.begin() + index * settings.batchSize;
    const auto last = first + std::min<std::int64_t>(settings.batchSize, order.end() - first);
    return [recipe = settings.recipe, samples = std::vector(first, last)] { return recipe->make(samples); };
  }

  Settings settings;
  std::vector<std::int64_t> order;
  std::future<Batch> ahead;
  std::int64_t aheadIndex = 0;
};

struct detail::SampleSetAccess {
  using Settings = SampleSet::State::Settings;
  static SampleSet make(Settings settings) {
    return SampleSet(std::make_unique<SampleSet::State>(std::move(settings)));
  }
};

SampleSet detail::sampleSetOf(SampleRecipe recipe, std::int64_t batchSize, bool shuffles,
                              std::optional<std::int64_t> seed) {
  if (batchSize < 1) fail<ValueError>("batchSize must be at least 1, but got {}", batchSize);
  std::vector<std::int64_t> samples(recipe.count);
  std::iota(samples.begin(), samples.end(), 0);
  SampleSetAccess::Settings settings{std::make_shared<const SampleRecipe>(std::move(recipe)), std::move(samples),
                                     batchSize, seed.value_or(0), std::nullopt};
  if (shuffles) settings.shufflingSeed = seed ? *seed : static_cast<std::int64_t>(nextSeed());
  return SampleSetAccess::make(std::move(settings));
}

SampleSet::SampleSet(std::unique_ptr<State> state) : state_(std::move(state)) {}
SampleSet::SampleSet(const SampleSet& other) : state_(std::make_unique<State>(other.state().settings)) {}
SampleSet::SampleSet(SampleSet&& other) noexcept = default;
SampleSet& SampleSet::operator=(const SampleSet& other) { return *this = SampleSet(other); }
SampleSet& SampleSet::operator=(SampleSet&& other) noexcept = default;
SampleSet::~SampleSet() = default;

SampleSet::State& SampleSet::state() const {
  if (!state_) throw ValueError("the SampleSet was moved from");
  return *state_;
}

std::int64_t SampleSet::sampleCount() const { return std::ssize(state().order); }
std::int64_t SampleSet::batchCount() const { return (sampleCount() - 1) / state().settings.batchSize + 1; }
const std::vector<std::string>& SampleSet::classNames() const { return state().settings.recipe->classNames; }

std::pair<SampleSet, SampleSet> SampleSet::split(double validationShare) const {
  const double share = validationShare * static_cast<double>(sampleCount());
  if (!(share >= 1 && validationShare < 1)) {
    fail<ValueError>("a validation share of {} leaves none of the {} samples on one side", validationShare,
                     sampleCount());
  }
  State::Settings training = state().settings;
  if (training.recipe->readsFiles) shuffleForEpoch(training.samples, training.splittingSeed, -1);
  State::Settings validation = training;
  const std::int64_t kept = sampleCount() - static_cast<std::int64_t>(share);
  training.samples.resize(kept);
  validation.samples.erase(validation.samples.begin(), validation.samples.begin() + kept);
  validation.shufflingSeed.reset();
  for (State::Settings* part : {&training, &validation}) std::ranges::sort(part->samples);
  return {SampleSetAccess::make(std::move(training)), SampleSetAccess::make(std::move(validation))};
}

Batch SampleSet::all() const { return state().settings.recipe->make(state().settings.samples); }

void SampleSet::startEpoch(int epoch) { state().arrange(epoch); }

Batch SampleSet::batch(std::int64_t index) {
  if (index < 0 || index >= batchCount())
    fail<ValueError>("there is no batch {}: the dataset has {}", index, batchCount());
  State& own = state();
  Batch made = own.ahead.valid() && own.aheadIndex == index ? own.ahead.get() : own.taskFor(index)();
  if (own.settings.recipe->readsFiles && index + 1 < batchCount()) {
    own.aheadIndex = index + 1;
    own.ahead = std::async(own.taskFor(index + 1));  // which defers it if no thread can start
  }
  return made;
}

}  // namespace lamina
