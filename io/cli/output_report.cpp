#include "output_report.hpp"

#include <lamina/core/ops.hpp>

#include "commands.hpp"
#include "core/fail.hpp"
#include "core/tensor_access.hpp"

namespace lamina::cli {
namespace {

/// A line for each row along the last axis.
void printRows(const Tensor& output, std::string_view ending = "") {
  const std::int64_t length = output.rank() == 0 ? 1 : output.shape().back().value();
  if (output.dtype() == DType::String) {
    for (std::span rest = output.values<std::string>(); !rest.empty(); rest = rest.subspan(length)) {
      fmt::print("{:?}{}\n", fmt::join(rest.first(length), " "), ending);
    }
    return;
  }
  detail::visitNumeric(output.dtype(), [&]<class T>(T) {
    for (std::span<const T> rest = output.values<T>(); !rest.empty(); rest = rest.subspan(length)) {
      if constexpr (std::floating_point<T>) {
        fmt::print("{:10.4g}{}\n", fmt::join(rest.first(length), " "), ending);
      } else {
        fmt::print("{}{}\n", fmt::join(rest.first(length), " "), ending);
      }
    }
  });
}

ConfigValue nestedLists(const Tensor& x) {
  if (x.rank() > 0) {
    ConfigValue::List rows;
    for (std::int64_t row = 0; row < x.shape()[0].value(); ++row) {
      rows.push_back(
          nestedLists(detail::TensorAccess::reshaped(detail::TensorAccess::rows(x, row, 1), x.shape().slice(1))));
    }
    return rows;
  }
  if (x.dtype() == DType::String) return x.values<std::string>()[0];
  if (x.dtype() == DType::Float32 && !std::isfinite(x.values()[0])) return {};
  return detail::visitNumeric(x.dtype(), [&]<class T>(T) { return ConfigValue(x.values<T>()[0]); });
}

}  // namespace

void OutputReport::add(const detail::PredictedBatch& batch) {
  const Tensor& rows = batch.outputs[index_];
  if (!showing_->prints() && !showing_->isJson && file_.empty()) return;
  if (batch.first == 0) {
    const bool isAll = batch.count == batch.total;
    const bool hasItsTurn = (index_ == 0 && !showing_->isJson) || !showing_->prints();
    if (isAll || (hasItsTurn && rows.shape()[0] == batch.count && rows.dtype() != DType::String)) {
      start({isAll ? rows.shape() : rows.shape().with(0, batch.total), rows.dtype()});
    } else {
      waiting_.emplace(batch.total);
    }
  } else if (!waiting_ && rows.shape() != type_.shape.with(0, batch.count)) {
    detail::fail<ShapeError>("the outputs {} and {} of two batches cannot be joined", type_.shape.with(0, batch.first),
                             rows.shape());
  }
  waiting_ ? waiting_->append(rows) : pass(rows);
}

std::optional<detail::PendingFile> OutputReport::finish() {
  if (waiting_) {
    const Tensor all = waiting_->finish();
    start(all.type());
    pass(all);
  }
  return writer_ ? std::optional(writer_->finish()) : std::nullopt;
}

void OutputReport::start(const TensorType& type) {
  type_ = type;
  if (type.shape.rank() > 0 && type.shape[0] == std::ssize(showing_->sampleNames)) sampleNames_ = showing_->sampleNames;
  if (!file_.empty()) writer_ = createArrayFile(file_, {name_, type, sampleNames_});
  description_ = {{"name", name_}, {"shape", type.shape}, {"dtype", toString(type.dtype)}};
  if (showing_->isJson) return;
  if (showing_->top > 0 && showing_->outputCount > 1) fmt::print("{}:\n", detail::printable(name_));
  if (showing_->printsValues) fmt::print("{} {}\n", detail::printable(name_), type.shape);
}

void OutputReport::pass(const Tensor& rows) {
  if (writer_) writer_->append(rows);
  if (showing_->isJson) return describe(rows);
  if (showing_->top > 0) printClasses(rows);
  if (showing_->printsValues) printValues(rows);
}

void OutputReport::printValues(const Tensor& rows) {
  if (!showing_->echoes || sampleNames_.empty()) return printRows(rows);
  for (std::int64_t row = 0; row < rows.shape()[0].value(); ++row) {
    printRows(detail::TensorAccess::rows(rows, row, 1), "  " + detail::printable(sampleNames_[printedSamples_++]));
  }
}

/// A block for each sample, with a line for each of its best classes.
void OutputReport::printClasses(const Tensor& scores) {
  const std::vector<std::string>& labels = showing_->labels;
  for (const std::vector<ClassScore>& best : rank(scores)) {
    const std::size_t sample = printedSamples_++;
    fmt::print("{}\n",
               sampleNames_.empty() ? fmt::format("Sample {}", sample) : detail::printable(sampleNames_[sample]));
    for (const auto& [index, score] : best) {
      fmt::print("{:10.4f} {:6}{}\n", score, index, labels.empty() ? "" : "  " + detail::printable(labels[index]));
    }
  }
}

void OutputReport::describe(const Tensor& all) {
  if (showing_->printsValues) description_.set("values", nestedLists(all));
  if (showing_->top == 0) return;
  ConfigValue::List samples;
  for (const std::vector<ClassScore>& best : rank(all)) {
    ConfigValue::List classes;
    for (const auto& [index, score] : best) {
      const ConfigValue label = showing_->labels.empty() ? ConfigValue() : showing_->labels[index];
      classes.emplace_back(Config{{"index", index}, {"score", finiteOrNull(score)}, {"label", label}});
    }
    samples.emplace_back(std::move(classes));
  }
  description_.set("top", std::move(samples));
}

std::vector<std::vector<ClassScore>> OutputReport::rank(Tensor scores) const {
  const std::size_t labels = showing_->labels.size();
  return detail::withContext("the output " + detail::quote(name_), [&] {
    if (labels == 2 && scores.rank() == 2 && scores.shape()[1] == 1) {
      if (!ops::all(ops::lessEqual(ops::abs(scores - 0.5F), 0.5F)).values<bool>()[0]) {
        throw ValueError("one score stands for two labels only if it is a probability");
      }
      scores = ops::concatenate({1.0F - scores, scores}, 1);
    }
    std::vector<std::vector<ClassScore>> best = topClasses(scores, showing_->top);
    if (labels != 0 && scores.shape().back() != labels) {
      detail::fail<ValueError>("there are {}, but the model scores {} classes", detail::countOf(labels, "label"),
                               scores.shape().back());
    }
    return best;
  });
}

}  // namespace lamina::cli
