#include "curves.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::cli {
namespace {

constexpr int chartWidth = 480;
constexpr int chartHeight = 180;
constexpr int chartMargin = 80;
constexpr int chartPitch = chartHeight + chartMargin;

std::string svgText(double x, double y, std::string_view anchor, std::string_view text) {
  std::string escaped;
  for (const char letter : detail::printable(text)) {
    escaped += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : std::string(1, letter);
  }
  return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor, escaped);
}

std::string drawChart(const std::string& name, const std::vector<double>& training,
                      const std::vector<double>& validation) {
  std::vector<double> all = training;
  all.insert(all.end(), validation.begin(), validation.end());
  std::erase_if(all, [](double value) { return !std::isfinite(value); });
  if (all.empty()) all.push_back(0);
  const auto [low, high] = std::ranges::minmax(all);
  const auto lastEpoch = static_cast<double>(std::max<std::size_t>(training.size(), 2) - 1);
  const auto line = [&, least = low, range = high - low](const std::vector<double>& values, std::string_view style) {
    std::string points;
    for (std::size_t epoch = 0; epoch < values.size(); ++epoch) {
      if (!std::isfinite(values[epoch])) continue;
      const std::string point = fmt::format("{:.1f},{:.1f} ", chartWidth * static_cast<double>(epoch) / lastEpoch,
                                            chartHeight * (range > 0 ? 1 - (values[epoch] - least) / range : 0.5));
      points += points.empty() ? point + point : point;  // so that a single epoch is a dot
    }
    return fmt::format("<polyline points='{}' fill='none' stroke-width='3' stroke-linecap='round' {}/>\n", points,
                       style);
  };
  return fmt::format("<rect width='{}' height='{}' fill='none' stroke='#bbb'/>\n", chartWidth, chartHeight) +
         svgText(0, -10, "start", validation.empty() ? name : name + " (dashed: validation)") +
         svgText(-6, 10, "end", fmt::format("{:.4g}", high)) +
         svgText(-6, chartHeight, "end", fmt::format("{:.4g}", low)) +
         svgText(0, chartHeight + 18, "start", "epoch 1") +
         svgText(chartWidth, chartHeight + 18, "end", fmt::to_string(lastEpoch + 1)) +
         line(training, "stroke='#1f77b4'") + line(validation, "stroke='#ff7f0e' stroke-dasharray='6 7'");
}

}  // namespace

std::string drawCurves(const History& history) {
  constexpr std::string_view validated = "val_";
  std::string charts;
  int count = 0;
  for (const auto& [name, values] : history) {
    if (name.starts_with(validated) && history.contains(name.substr(validated.size()))) continue;
    const auto twin = history.find(std::string(validated) + name);
    charts +=
        fmt::format("<g transform='translate({} {})'>\n{}</g>\n", chartMargin, chartMargin / 2 + chartPitch * count++,
                    drawChart(name, values, twin != history.end() ? twin->second : std::vector<double>()));
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='14'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n{}</svg>\n",
      chartWidth + chartMargin * 3 / 2, chartPitch * count, charts);
}

}  // namespace lamina::cli
