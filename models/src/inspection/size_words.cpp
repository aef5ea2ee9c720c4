#include <lamina/models/sizes.hpp>

#include "core/fail.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

/// "a, b or c"
std::string listed(std::vector<std::string> words, std::string_view conjunction) {
  if (words.size() < 2) return words.empty() ? "" : words[0];
  const std::string last = std::move(words.back());
  words.pop_back();
  return fmt::format("{} {} {}", fmt::join(words, ", "), conjunction, last);
}

/// "1, 2 or 5 to 9", of numbers in order.
std::string inRuns(const std::vector<std::int64_t>& numbers) {
  constexpr std::size_t mostRuns = 12;
  std::vector<std::string> runs;
  for (std::size_t first = 0; first < numbers.size();) {
    if (runs.size() == mostRuns) {
      runs.push_back(fmt::format("{} more", numbers.size() - first));
      break;
    }
    std::size_t end = first + 1;
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) ++end;
    const bool isRun = end - first > 2;
    runs.push_back(isRun ? fmt::format("{} to {}", numbers[first], numbers[end - 1]) : fmt::to_string(numbers[first]));
    first = isRun ? end : first + 1;
  }
  return listed(runs, "or");
}

std::string plus(std::int64_t term) {
  return term == 0 ? "" : fmt::format(" {} {}", term < 0 ? '-' : '+', std::abs(term));
}

std::string nameOf(const ModelSizes& sizes, const FreeAxis& free) {
  return sizes.inputs.size() == 1 ? free.name : fmt::format("{} of {}", free.name, quote(sizes.inputs[free.input]));
}

std::string describeTie(const ModelSizes& sizes, const TiedAxes& tie) {
  std::vector<std::string> names;
  for (const std::size_t axis : tie.axes) names.push_back(nameOf(sizes, sizes.axes[axis]));
  return listed(names, "and") +
         (tie.areEqual ? " must be equal" : " depend on each other, so not all their sizes go together");
}

/// The first of a pattern's sizes after `size`, upwards or downwards.
std::optional<std::int64_t> nextSize(const SizePattern& pattern, std::int64_t size, int direction) {
  const std::int64_t end = pattern.maximum.value_or(std::max(size, SizePattern::largestTried) + pattern.step);
  for (size = direction > 0 ? size + 1 : std::min(size - 1, end); size >= 1 && size <= end; size += direction) {
    if (pattern.contains(size)) return size;
  }
  return std::nullopt;
}

std::string describeAxis(const FreeAxis& free) {
  const std::string numbered = fmt::format("axis {}", free.axis);
  std::string text =
      fmt::format("  {}{}: {}\n", free.name, free.name == numbered ? "" : " (" + numbered + ")", free.sizes.toString());
  if (free.sizes.step > 1) {
    std::vector<std::int64_t> first{free.sizes.minimum};
    for (std::optional<std::int64_t> next; first.size() < 6 && (next = nextSize(free.sizes, first.back(), 1));) {
      first.push_back(*next);
    }
    text += fmt::format("    such as {}\n", fmt::join(first, ", "));
  }
  const std::string variable = free.name == numbered ? "size" : free.name;
  for (const OutputSize& output : free.outputs) {
    text +=
        fmt::format("    axis {} of the output {} {}\n", output.axis, quote(output.output),
                    output.formula ? "is " + output.formula->toString(variable) : "follows it, by no simple formula");
    text += fmt::format("    receptive field: {}\n",
                        output.receptiveField ? fmt::to_string(*output.receptiveField) : "up to the whole axis");
  }
  if (free.outputs.empty() && free.sizes.minimum != 0) text += "    no output's size follows from it alone\n";
  return text;
}

}  // namespace

std::string SizePattern::toString() const {
  if (step == 0)
    return others.empty() ? fmt::format("no size up to {}", largestTried) : inRuns(others) + ", in no pattern";
  std::vector<std::string> parts;
  if (step > 1) {
    const bool isMultiple = remainders == std::vector<std::int64_t>{0};
    parts.push_back(fmt::format("{}a multiple of {}", isMultiple ? "" : inRuns(remainders) + " more than ", step));
  }
  const auto isLeftOut = [this](std::int64_t remainder) { return (remainder == 0 ? step : remainder) < minimum; };
  if (maximum) {
    parts.push_back(minimum == *maximum ? fmt::to_string(minimum) : fmt::format("from {} to {}", minimum, *maximum));
  } else if (std::ranges::any_of(remainders, isLeftOut)) {
    parts.push_back(fmt::format("at least {}", minimum));
  }
  if (parts.empty()) return "any size";
  return listed(parts, "and") + (others.empty() ? "" : ", or else " + inRuns(others));
}

std::string SizeFormula::toString(std::string_view variable) const {
  if (divisor == 1)
    return fmt::format("{}{}{}", factor == 1 ? "" : fmt::format("{} * ", factor), variable, plus(offset));
  const std::int64_t added = factor == 1 ? shift + offset * divisor : shift;
  const std::string quotient = added == 0 ? fmt::format("{} // {}", variable, divisor)
                                          : fmt::format("({}{}) // {}", variable, plus(added), divisor);
  return factor == 1 ? quotient : fmt::format("{} * ({}){}", factor, quotient, plus(offset));
}

std::string formatSizes(const ModelSizes& sizes) {
  std::string text;
  for (std::size_t input = 0; input < sizes.inputs.size(); ++input) {
    const bool isFree = std::ranges::count(sizes.axes, input, &FreeAxis::input) != 0;
    text += fmt::format("Input {}{}\n", quote(sizes.inputs[input]), isFree ? "" : " has no free sizes");
    for (const FreeAxis& free : sizes.axes) text += free.input == input ? describeAxis(free) : "";
  }
  for (const TiedAxes& tie : sizes.ties) text += "Tied: " + describeTie(sizes, tie) + '\n';
  if (sizes.exampleInputs.empty()) return text + "No sizes were found with which the model runs\n";
  return text + fmt::format("Example: {} gives {}\n", fmt::join(sizes.exampleInputs, ", "),
                            fmt::join(sizes.exampleOutputs, ", "));
}

std::vector<std::string> suggestSizes(const ModelSizes& sizes, const Shapes& inputs) {
  const auto sizeOf = [&](const FreeAxis& free) {
    return free.input < inputs.size() && free.axis < inputs[free.input].rank() ? inputs[free.input][free.axis] : None;
  };
  std::vector<std::string> hints;
  for (const FreeAxis& free : sizes.axes) {
    const Dim size = sizeOf(free);
    if (!size.isKnown() || free.sizes.contains(size.value()) || free.sizes.minimum == 0) continue;
    std::vector<std::string> nearest;
    for (const int direction : {-1, 1}) {
      if (const auto next = nextSize(free.sizes, size.value(), direction)) nearest.push_back(fmt::to_string(*next));
    }
    hints.push_back(
        fmt::format("{} must be {}: try {}", nameOf(sizes, free), free.sizes.toString(), listed(nearest, "or")));
  }
  const bool eachFitsAlone = hints.empty();
  for (const TiedAxes& tie : sizes.ties) {
    const auto differs = [&](std::size_t axis) { return sizeOf(sizes.axes[axis]) != sizeOf(sizes.axes[tie.axes[0]]); };
    if (tie.areEqual ? std::ranges::any_of(tie.axes, differs) : eachFitsAlone) hints.push_back(describeTie(sizes, tie));
  }
  return hints;
}

}  // namespace lamina
