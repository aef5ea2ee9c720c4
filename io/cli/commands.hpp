// What each command does, apart from reading its flags.
#pragma once

#include <lamina/lamina.hpp>

#include <cstdint>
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
};

LoadOptions loadOptionsOf(const Arguments& arguments);

void summary(const Arguments& arguments);
void predict(const Arguments& arguments);
void convert(const Arguments& arguments);
void bench(const Arguments& arguments);

}  // namespace lamina::cli
