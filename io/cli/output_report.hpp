#pragma once

#include <lamina/models/outputs.hpp>

#include "array_file.hpp"
#include "core/staging.hpp"
#include "models/streamed.hpp"

#include <optional>
#include <string>
#include <vector>

namespace lamina::cli {

/// What `predict` shows of every output.
struct Showing {
  bool printsValues;
  int top;  ///< How many of each sample's best classes are printed, or 0
  std::vector<std::string> labels;
  std::vector<std::string> sampleNames;
  std::size_t outputCount;
  bool echoes;  ///< Each printed row ends in its sample's name
  bool isJson;  ///< What would be printed is kept for `description` instead

  bool prints() const { return printsValues || top > 0; }
};

/// Prints or saves one output: batch by batch where that can be done, and otherwise when all have come.
class OutputReport {
 public:
  /// An empty `file` stands for none.
  OutputReport(const Showing& showing, std::size_t index, std::string name, std::string file)
      : showing_(&showing), index_(index), name_(std::move(name)), file_(std::move(file)) {}

  void add(const detail::PredictedBatch& batch);

  /// The file, if there is one, has only to be committed.
  std::optional<detail::PendingFile> finish();

  /// After that, for JSON.
  const Config& description() const { return description_; }

 private:
  void start(const TensorType& type);
  void pass(const Tensor& rows);
  void printValues(const Tensor& rows);
  void printClasses(const Tensor& scores);
  void describe(const Tensor& all);
  std::vector<std::vector<ClassScore>> rank(Tensor scores) const;

  const Showing* showing_;
  std::size_t index_;
  std::string name_;
  std::string file_;
  TensorType type_;
  Config description_;
  std::span<const std::string> sampleNames_;  // if there is one for each row
  std::size_t printedSamples_ = 0;
  std::optional<detail::TensorAssembly> waiting_;
  std::unique_ptr<ArrayFile> writer_;
};

}  // namespace lamina::cli
