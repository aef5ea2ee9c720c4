// What each command does, apart from reading its flags.
#pragma once

#include <lamina/lamina.hpp>

#include "io/inputs.hpp"

#include <cmath>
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
  std::vector<std::string> replacements;
  std::vector<std::string> definitions;
  std::optional<bool> expand;
  std::vector<std::string> inputs;
  std::vector<std::string> files;  ///< Inputs that were given without the flag
  std::vector<std::string> texts;
  bool echo = false;
  std::optional<PixelScale> scale;
  std::optional<std::string> layer;
  std::optional<int> top;
  std::string labels;
  std::string other;
  std::string otherWeights;
  std::optional<double> tolerance;
  std::vector<std::string> outputs;
  bool json = false;
  int threads = 0;
  DeviceType device = DeviceType::Cpu;
  ComputePrecision precision = ComputePrecision::Float32;
  std::int64_t batchSize = 0;  ///< 0 for the command's default
  double seconds = 2;
  bool profile = false;
  bool train = false;
  std::vector<std::string> targets;
  std::string optimizer;
  std::vector<std::string> losses;
  std::vector<std::string> metrics;
  std::optional<double> learningRate;
  int epochs = 1;
  double validationSplit = 0;
  bool noShuffle = false;
  std::vector<float> classWeights;
  std::string plot;
  std::optional<std::int64_t> seed;
  hub::PresetOptions preset;
  int loraRank = 0;
  hub::GenerateOptions generating;
  std::vector<std::string> stops;
};

/// A file for each of `names`, or "" for none. Each is given as NAME=FILE, or else goes to the first name left.
std::vector<std::string> assignFiles(const std::vector<std::string>& given, const std::vector<std::string>& names,
                                     std::string_view flag);

/// Without what only training needs.
LoadOptions loadOptionsOf(const Arguments& arguments);

/// Says on standard error what it did to make them fit.
detail::OpenInputs inputsOf(const Model& model, const Arguments& arguments, bool mayVary = false);

/// Prints a line on standard error.
void note(const std::string& text);

/// Runs a library's check of an argument.
template <class Check>
auto asUsage(const Check& check) {
  try {
    return check();
  } catch (const ValueError& error) {
    throw UsageError(error.what());
  }
}

/// JSON has no other numbers.
inline ConfigValue finiteOrNull(double value) { return std::isfinite(value) ? ConfigValue(value) : ConfigValue(); }

void summary(const Arguments& arguments);
void sizes(const Arguments& arguments);
void plot(const Arguments& arguments);
void diff(const Arguments& arguments);
void predict(const Arguments& arguments);
void convert(const Arguments& arguments);
void fit(const Arguments& arguments);
void evaluate(const Arguments& arguments);
void calibrate(const Arguments& arguments);
void bench(const Arguments& arguments);
void generate(const Arguments& arguments);

}  // namespace lamina::cli
