#include "output_report.hpp"

#include <lamina/core/ops.hpp>
#include <lamina/models/outputs.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"

namespace lamina::cli {
namespace {

/// A line for each row along the last axis.
void printRows(const Tensor& output) {
  const std::int64_t length = output.rank() == 0 ? 1 : output.shape().back().value();
  if (output.dtype() == DType::String) {
    for (std::span rest = output.values<std::string>(); !rest.empty(); rest = rest.subspan(length)) {
      fmt::print("{:?}\n", fmt::join(rest.first(length), " "));
    }
    return;
  }
  detail::visitNumeric(output.dtype(), [&]<class T>(T) {
    for (std::span<const T> rest = output.values<T>(); !rest.empty(); rest = rest.subspan(length)) {
      if constexpr (std::floating_point<T>) {
        fmt::print("{:10.4g}\n", fmt::join(rest.first(length), " "));
      } else {
        fmt::print("{}\n", fmt::join(rest.first(length), " "));
      }
    }
  });
}

}  // namespace

void OutputReport::add(const detail::PredictedBatch& batch) {
  const Tensor& rows = batch.outputs[index_];
  if (!showing_->prints() && file_.empty()) return;
  if (batch.first == 0) {
    const bool isAll = batch.count == batch.total;
    const bool hasItsTurn = index_ == 0 || !showing_->prints();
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
  if (showing_->top > 0 && showing_->outputCount > 1) fmt::print("{}:\n", detail::printable(name_));
  if (showing_->printsValues) fmt::print("{} {}\n", detail::printable(name_), type.shape);
  if (!file_.empty()) writer_ = createArrayFile(file_, {name_, type, sampleNames_});
}

void OutputReport::pass(const Tensor& rows) {
  if (showing_->top > 0) detail::withContext("the output " + detail::quote(name_), [&] { printClasses(rows); });
  if (showing_->printsValues) printRows(rows);
  if (writer_) writer_->append(rows);
}

/// A block for each sample, with a line for each of its best classes.
void OutputReport::printClasses(Tensor scores) {
  const std::vector<std::string>& labels = showing_->labels;
  if (labels.size() == 2 && scores.rank() == 2 && scores.shape()[1] == 1) {
    if (!ops::all(ops::lessEqual(ops::abs(scores - 0.5F), 0.5F)).values<bool>()[0]) {
      throw ValueError("one score stands for two labels only if it is a probability");
    }
    scores = ops::concatenate({1 - scores, ops::cast(scores, DType::Float32)}, 1);
  }
  const std::vector<std::vector<ClassScore>> samples = topClasses(scores, showing_->top);
  if (!labels.empty() && scores.shape().back() != std::ssize(labels)) {
    detail::fail<ValueError>("there are {}, but the model scores {} classes", detail::countOf(labels.size(), "label"),
                             scores.shape().back());
  }
  for (const std::vector<ClassScore>& best : samples) {
    const std::size_t sample = rankedSamples_++;
    fmt::print("{}\n",
               sampleNames_.empty() ? fmt::format("Sample {}", sample) : detail::printable(sampleNames_[sample]));
    for (const auto& [index, score] : best) {
      fmt::print("{:10.4f} {:6}{}\n", score, index, labels.empty() ? "" : "  " + detail::printable(labels[index]));
    }
  }
}

}  // namespace lamina::cli
