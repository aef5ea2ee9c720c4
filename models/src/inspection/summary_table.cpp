#include <lamina/models/summary.hpp>

#include "core/fail.hpp"
#include "inspection/text_table.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

using Cell = TextTable::Cell;

std::string withSeparators(const std::optional<std::int64_t>& count) {
  return count ? fmt::to_string(fmt::group_digits(*count)) : "?";
}

/// To three digits: "7.72 G", or "512" and the unit alone.
std::string withPrefix(const std::optional<double>& amount, std::string_view unit = "") {
  if (!amount) return "?";
  constexpr std::string_view prefixes = " kMGTPE";
  double scaled = *amount;
  std::size_t prefix = 0;
  for (; scaled >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) scaled /= 1000;
  const std::string suffix = fmt::format("{}{}", prefixes.substr(prefix, prefix == 0 ? 0 : 1), unit);
  return fmt::format("{:.3g}{}{}", scaled, suffix.empty() ? "" : " ", suffix);
}

/// What a table gives up, in turn, to fit a narrow terminal.
enum class Layout : std::uint8_t { Full, InboundUnderRows, WithoutFlops };

class TableBuilder {
 public:
  TableBuilder(Layout layout, bool expands) : layout_(layout), expands_(expands) {}

  TextTable build(const ModelSummary& summary) {
    std::vector<Cell> heading;
    for (const char* title : {"Layer", "Class", "Output shape", "Params", "FLOPs", "Inbound"}) {
      heading.push_back({{title}, fmt::emphasis::bold});
    }
    heading.resize(columnCount());
    rows_.push_back({heading});
    addLayers(summary, "");
    std::vector<bool> holdsNumbers{false, false, false, true, true, false};
    holdsNumbers.resize(columnCount());
    return {std::move(rows_), holdsNumbers};
  }

 private:
  std::size_t columnCount() const { return layout_ == Layout::Full ? 6 : layout_ == Layout::InboundUnderRows ? 5 : 4; }

  void addLayers(const ModelSummary& summary, const std::string& indent) {
    const LayerSummary* previous = nullptr;
    for (const LayerSummary& layer : summary.layers) {
      rows_.push_back(rowOf(layer, std::exchange(previous, &layer), indent));
      if (expands_ && layer.model) addLayers(*layer.model, indent + "  ");
    }
  }

  TextTable::Row rowOf(const LayerSummary& layer, const LayerSummary* previous, const std::string& indent) const {
    const fmt::text_style problem = fmt::fg(fmt::terminal_color::red) | fmt::emphasis::bold;
    Cell shapes{{}, fmt::fg(fmt::terminal_color::green)};
    for (const Shape& shape : layer.outputShapes) shapes.items.push_back(shape.toString());
    if (shapes.items.empty()) shapes = {{"?"}};
    Cell inbound{{}, fmt::emphasis::faint};
    for (const Connection& connection : layer.inbound) inbound.items.push_back(printable(connection.layer));

    TextTable::Row row{{{{indent + printable(layer.name)}, layer.hasProblem ? problem : fmt::text_style()},
                        {{printable(layer.className) + (layer.hasProblem ? " (!)" : "")},
                         layer.hasProblem ? problem : fmt::fg(fmt::terminal_color::cyan)},
                        shapes,
                        {{withSeparators(layer.params)}},
                        {{withPrefix(layer.flops)}},
                        inbound}};
    row.cells.resize(columnCount());
    const bool readsRowAbove =
        previous != nullptr && layer.inbound.size() == 1 && layer.inbound[0].layer == previous->name;
    if (layout_ != Layout::Full && !readsRowAbove && !inbound.items.empty()) {
      row.footnote = inbound;
      row.footnote.items[0].insert(0, indent + "from ");
    }
    return row;
  }

  Layout layout_;
  bool expands_;
  std::vector<TextTable::Row> rows_;
};

TextTable tableFor(const ModelSummary& summary, const TableOptions& options) {
  for (const Layout layout : {Layout::Full, Layout::InboundUnderRows}) {
    TextTable table = TableBuilder(layout, options.expand).build(summary);
    if (options.width == 0 || std::cmp_less_equal(table.unbrokenWidth(), options.width)) return table;
  }
  return TableBuilder(Layout::WithoutFlops, options.expand).build(summary);
}

void addFormulas(const ModelSummary& summary, const std::string& path, std::vector<std::string>& lines) {
  for (const LayerSummary& layer : summary.layers) {
    if (!layer.formula.empty()) lines.push_back(printable(fmt::format("{}{}: {}", path, layer.name, layer.formula)));
    if (layer.model) addFormulas(*layer.model, path + layer.name + '/', lines);
  }
}

std::vector<std::string> totalsOf(const ModelSummary& summary) {
  const auto& total = summary.totalParams;
  const std::string batch = summary.batchSize == 1 ? "one sample" : countOf(summary.batchSize, "sample");
  return {
      "Total params: " + withSeparators(total),
      "Trainable params: " + withSeparators(summary.trainableParams),
      "Non-trainable params: " + withSeparators(total && summary.trainableParams
                                                    ? std::optional(*total - *summary.trainableParams)
                                                    : std::nullopt),
      "Weights: " + withPrefix(summary.weightBytes, "B"),
      fmt::format("Activations for {}: {}", batch, withPrefix(summary.activationBytes, "B")),
      fmt::format("FLOPs for {}: {}", batch, withPrefix(summary.flops)),
  };
}

}  // namespace

std::string formatTable(const ModelSummary& summary, const TableOptions& options) {
  if (options.width < 0) fail<ValueError>("a table's width cannot be negative, but got {}", options.width);
  const std::string title = fmt::format("Model: {} ({}){}", printable(summary.name), printable(summary.className),
                                        summary.savedBy.empty() ? "" : ", saved by " + printable(summary.savedBy));
  std::string text = fmt::format("{}\n\n{}\n", wrapWords(title, options.width),
                                 tableFor(summary, options).format(options.width, options.color));
  std::vector<std::string> formulas;
  addFormulas(summary, "", formulas);
  if (!formulas.empty()) formulas.emplace_back();
  for (const std::string& line : formulas) text += wrapWords(line, options.width) + '\n';
  for (const std::string& line : totalsOf(summary)) text += wrapWords(line, options.width) + '\n';
  return text;
}

}  // namespace lamina
