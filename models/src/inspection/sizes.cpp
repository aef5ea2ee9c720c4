// Each axis is searched with the others left None, which fits any size. Trying them together then shows the ties.
#include <lamina/models/sizes.hpp>

#include "core/fail.hpp"
#include "core/outline.hpp"
#include "core/tensor_access.hpp"
#include "inspection/size_search.hpp"
#include "inspection/walk.hpp"
#include "models/subclasses.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace lamina {

using namespace detail;

namespace {

/// A size, or None, for each free axis.
using Choice = std::vector<Dim>;
using Axes = std::vector<std::size_t>;

std::string nameOfAxis(const Shape& shape, int axis) {
  if (shape.rank() <= 3 && axis == 1) return "length";
  const int width = shape.rank() - (shape.back().isKnown() || !shape[1].isKnown() ? 2 : 1);
  if (shape.rank() >= 4 && (axis == width || axis == width - 1)) return axis == width ? "width" : "height";
  return fmt::format("axis {}", axis);
}

class SizeFinder {
 public:
  explicit SizeFinder(const Model& model) : model_(&model), types_(smallestBatch(model)) {
    result_.inputs = model.inputNames();
    for (std::size_t input = 0; input < types_.size(); ++input) {
      const Shape& shape = types_[input].shape;
      for (int axis = 1; axis < shape.rank(); ++axis) {
        if (!shape[axis].isKnown()) result_.axes.push_back({input, axis, nameOfAxis(shape, axis)});
      }
    }
  }

  ModelSizes find() {
    for (std::size_t axis = 0; axis < count(); ++axis) searches_.push_back(search({axis}));
    if (std::ranges::none_of(searches_, [](const SizeSearch& each) { return each.validSizes().empty(); })) findTies();
    const std::optional<Choice> large = choose(End::Large);
    for (std::size_t axis = 0; axis < count(); ++axis) describe(axis, large);
    if (const std::optional<Choice> small = choose(End::Small)) {
      for (const TensorType& type : typesFor(*small)) result_.exampleInputs.push_back(type.shape);
      result_.exampleOutputs = attempt(*small).value().outputs;
    }
    return std::move(result_);
  }

 private:
  enum class End : std::uint8_t { Small, Large };

  std::size_t count() const { return result_.axes.size(); }

  std::vector<TensorType> typesFor(const Choice& choice) const {
    std::vector<TensorType> types = types_;
    for (std::size_t axis = 0; axis < count(); ++axis) {
      types[result_.axes[axis].input].shape[result_.axes[axis].axis] = choice[axis];
    }
    return types;
  }

  std::optional<Trial> attempt(const Choice& choice) const {
    Tensors inputs;
    for (const TensorType& type : typesFor(choice)) inputs.push_back(TensorAccess::abstract(type));
    Trial trial;
    const auto note = [&](const std::string& /*path*/, const Layer& /*layer*/, const Tensors& outputs) {
      for (const Tensor& output : outputs) std::ranges::copy(output.shape(), std::back_inserter(trial.innerSizes));
    };
    try {
      Evaluation evaluation = Evaluation::ofShapes();
      trial.outputs = shapesOf(walk(*model_, evaluation, inputs, note));
    } catch (const Error&) {
      return std::nullopt;
    }
    return std::ranges::count(trial.innerSizes, Dim(0)) == 0 ? std::optional(std::move(trial)) : std::nullopt;
  }

  bool runsWith(std::size_t first, std::int64_t firstSize, std::size_t second, std::int64_t secondSize) const {
    Choice choice(count());
    choice[first] = firstSize;
    choice[second] = secondSize;
    return attempt(choice).has_value();
  }

  /// With one size for all these axes.
  SizeSearch search(const Axes& axes) const {
    return SizeSearch([this, axes](std::int64_t size) {
      Choice choice(count());
      for (const std::size_t axis : axes) choice[axis] = size;
      return attempt(choice);
    });
  }

  /// A few that run: neighbours, to cover remainders, and some that differ even after much pooling.
  std::vector<std::int64_t> samplesOf(std::size_t axis) const {
    const std::vector<std::int64_t> valid = searches_[axis].validSizes();
    std::vector<std::int64_t> samples;
    for (const std::size_t index : Axes{0, 1, 2, 3, 4, valid.size() / 4, valid.size() / 2}) {
      samples.push_back(valid[std::min(index, valid.size() - 1)]);
    }
    return samples;
  }

  bool areAllIndependent() const {
    for (std::size_t round = 0; round < 7 * 7; ++round) {
      Choice choice;
      for (std::size_t axis = 0; axis < count(); ++axis) {
        choice.emplace_back(samplesOf(axis)[(round + round / 7 * axis + round / 7 * (axis / 7)) % 7]);
      }
      if (!attempt(choice)) return false;
    }
    return true;
  }

  bool areTied(std::size_t first, std::size_t second) const {
    for (const std::int64_t one : samplesOf(first)) {
      for (const std::int64_t other : samplesOf(second)) {
        if (!runsWith(first, one, second, other)) return true;
      }
    }
    return false;
  }

  /// Apart from a size of 1, which may broadcast.
  bool mustBeEqual(std::size_t first, std::size_t second) const {
    constexpr std::int64_t reach = 32;
    int confirmed = 0;
    for (const std::int64_t size : searches_[first].validSizes()) {
      if (!runsWith(first, size, second, size)) continue;
      for (std::int64_t other = std::max<std::int64_t>(2, size - reach); other <= size + reach; ++other) {
        if (other != size && runsWith(first, size, second, other)) return false;
      }
      if (++confirmed == 2) return true;
    }
    return false;
  }

  void findTies() {
    if (count() < 2 || areAllIndependent()) return;
    Axes leaders(count());  // for each axis, the first one of its group
    std::iota(leaders.begin(), leaders.end(), 0);
    for (std::size_t first = 0; first < count(); ++first) {
      for (std::size_t second = first + 1; second < count(); ++second) {
        if (leaders[first] == leaders[second] || !areTied(first, second)) continue;
        const auto [kept, dropped] = std::minmax({leaders[first], leaders[second]});
        std::ranges::replace(leaders, dropped, kept);
      }
    }
    // If no two explain it, it takes more of them together.
    if (std::ranges::equal(leaders, std::views::iota(std::size_t{0}, count()))) std::ranges::fill(leaders, 0);
    for (std::size_t leader = 0; leader < count(); ++leader) {
      Axes group;
      for (std::size_t axis = leader; axis < count(); ++axis) {
        if (leaders[axis] == leader) group.push_back(axis);
      }
      if (group.size() > 1) addTie(group);
    }
  }

  void addTie(const Axes& group) {
    const bool areEqual =
        std::all_of(group.begin() + 1, group.end(), [&](std::size_t axis) { return mustBeEqual(group[0], axis); });
    result_.ties.push_back({group, areEqual});
    if (!areEqual) return;
    const SizeSearch together = search(group);  // what limits one of them limits all
    for (const std::size_t axis : group) searches_[axis] = together;
  }

  /// Sizes that run together, from one end of those that were tried. The axis that `lags` skips half of them.
  std::optional<Choice> choose(End end, std::optional<std::size_t> lags = {}) const {
    Axes order(count());
    std::iota(order.begin(), order.end(), 0);
    if (lags) std::swap(order[0], order[*lags]);
    Choice choice(count());
    for (const std::size_t axis : order) {
      std::vector<std::int64_t> sizes = searches_[axis].validSizes();
      std::erase_if(sizes, [&](std::int64_t size) { return size < searches_[axis].pattern().minimum; });
      if (end == End::Small) std::ranges::reverse(sizes);
      if (axis == lags) sizes.erase(sizes.begin(), sizes.begin() + std::ssize(sizes) / 2);
      const auto fits = [&](std::int64_t size) {
        choice[axis] = size;
        return attempt(choice).has_value();
      };
      if (std::ranges::none_of(sizes, fits)) return std::nullopt;
    }
    return attempt(choice) ? std::optional(choice) : std::nullopt;
  }

  std::optional<std::int64_t> receptiveField(const std::optional<Choice>& choice, const FreeAxis& free,
                                             std::size_t output) const {
    if (!choice) return std::nullopt;
    Outline outline;
    Tensors inputs;
    for (const TensorType& type : typesFor(*choice)) inputs.push_back(outline.input(type));
    Evaluation evaluation = Evaluation::ofShapes();
    const Tensors outputs = runModel(*model_, evaluation, inputs).values;
    return outline.receptiveField(inputs[free.input], free.axis, outputs[output]);
  }

  void describe(std::size_t axis, const std::optional<Choice>& large) {
    FreeAxis& free = result_.axes[axis];
    free.sizes = searches_[axis].pattern();
    const std::optional<Choice> smaller = choose(End::Large, axis);
    for (auto [output, size] : searches_[axis].outputSizes()) {
      size.output = model_->outputNames()[output];
      const std::optional<std::int64_t> field = receptiveField(large, free, output);
      if (field == receptiveField(smaller, free, output)) size.receptiveField = field;  // else it grows with the input
      free.outputs.push_back(size);
    }
  }

  const Model* model_;
  std::vector<TensorType> types_;
  std::vector<SizeSearch> searches_;  // for each free axis
  ModelSizes result_;
};

}  // namespace

ModelSizes findSizes(const Model& model) { return SizeFinder(model).find(); }

bool SizePattern::contains(std::int64_t size) const {
  const bool isInRange = step > 0 && size >= minimum && size <= maximum.value_or(size);
  return isInRange ? std::ranges::count(remainders, size % step) != 0 : std::ranges::count(others, size) != 0;
}

}  // namespace lamina
