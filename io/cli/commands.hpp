// What each command does, apart from reading its flags.
#pragma once

#include <lamina/lamina.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lamina::cli {

/// The fault is in how the command was called, not in a file.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The flags of all the commands.
struct Arguments {
  std::string model;
  std::string weights;
  bool ignoreUnknownOptions = false;
  std::string backend;
  std::vector<std::string> inputShapes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool json = false;
  int threads = 0;
  std::int64_t batchSize = 0;  ///< 0 for the command's default
  double seconds = 2;
  bool profile = false;
  std::vector<std::string> targets;
  std::string optimizer;
  std::vector<std::string> losses;
  std::vector<std::string> metrics;
  std::optional<double> learningRate;
  int epochs = 1;
  double validationSplit = 0;
  bool noShuffle = false;
  std::optional<std::int64_t> seed;
};

/// A file for each of `names`, or "" for none. Each is given as NAME=FILE, or else goes to the first name left.
std::vector<std::string> assignFiles(const std::vector<std::string>& given, const std::vector<std::string>& names,
                                     std::string_view flag);

/// Without what only training needs.
LoadOptions loadOptionsOf(const Arguments& arguments);

void summary(const Arguments& arguments);
void predict(const Arguments& arguments);
void convert(const Arguments& arguments);
void fit(const Arguments& arguments);
void evaluate(const Arguments& arguments);
void bench(const Arguments& arguments);

}  // namespace lamina::cli
