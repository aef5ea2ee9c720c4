#include "models/summary.hpp"

#include "core/fail.hpp"
#include "models/model_graph.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace lamina {

using namespace detail;

namespace {

using Row = std::array<std::string, 5>;

std::string withSeparators(std::int64_t count) { return fmt::to_string(fmt::group_digits(count)); }

Row rowOf(const LayerSummary& layer) {
  return {printable(layer.name), printable(layer.className),
          layer.outputShapes.empty() ? "?" : fmt::to_string(fmt::join(layer.outputShapes, ", ")),
          withSeparators(layer.params), printable(fmt::to_string(fmt::join(layer.inbound, ", ")))};
}

std::string formatTable(const std::vector<Row>& rows) {
  constexpr std::size_t widestColumn = 64;  // a longer cell pushes only its own row out of line
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    std::ranges::transform(row, widths, widths.begin(), [&](const std::string& cell, std::size_t width) {
      return std::max(width, std::min(cell.size(), widestColumn));
    });
  }
  std::string table;
  for (const Row& row : rows) {
    std::string line = fmt::format("{:<{}}  {:<{}}  {:<{}}  {:>{}}", row[0], widths[0], row[1], widths[1], row[2],
                                   widths[2], row[3], widths[3]);
    if (!row[4].empty()) line += "  " + row[4];
    table += line + '\n';
    if (&row == &rows.front()) table += std::string(line.size(), '-') + '\n';
  }
  return table;
}

}  // namespace

std::vector<LayerSummary> detail::summarizeLayers(const Model& model) {
  std::vector<LayerSummary> rows;
  std::unordered_map<const LayerState*, std::size_t> rowIndices;
  for (const LayerPtr& layer : model.layers()) {
    rowIndices.emplace(&LayerAccess::state(*layer), rows.size());
    rows.push_back({layer->name(), layer->className(), {}, layer->paramCount(), {}});
  }
  const std::vector<ModelGraph::Step>& steps = ModelGraph::of(model).steps();
  for (const ModelGraph::Step& step : steps) {
    const auto index = rowIndices.find(&LayerAccess::state(*step.layer));
    if (index == rowIndices.end()) continue;  // as in Keras, a Sequential model does not list its input
    LayerSummary& row = rows[index->second];
    if (row.outputShapes.empty()) {
      for (const TensorType& type : step.outputs) row.outputShapes.push_back(type.shape);
    }
    for (const ModelGraph::Value& operand : operandsOf(step.inputs, step.arguments)) {
      row.inbound.push_back(steps[operand.step].layer->name());
    }
  }
  return rows;
}

std::string Model::summary() const {
  std::vector<Row> rows{{"Layer", "Class", "Output shape", "Params", "Inbound"}};
  if (graph_->isSequential() && graph_->isWired()) {
    rows.push_back(rowOf({inputNames()[0], "InputLayer", {inputs()[0].shape()}, 0, {}}));
  }
  for (const LayerSummary& layer : summarizeLayers(*this)) rows.push_back(rowOf(layer));
  const std::int64_t total = paramCount();
  const std::int64_t trainable = trainableParamCount();
  return fmt::format("Model: {} ({})\n\n{}\nTotal params: {}\nTrainable params: {}\nNon-trainable params: {}\n",
                     printable(name()), className(), formatTable(rows), withSeparators(total),
                     withSeparators(trainable), withSeparators(total - trainable));
}

}  // namespace lamina
