#pragma once

#include <lamina/models/session.hpp>

#include "inference/model_program.hpp"

#include <atomic>
#include <deque>

namespace lamina::detail {

/// What a Session and its copies share: a program for each number of samples that they can run. All take the same
/// buffers, of which those for fewer samples use the start.
class SessionPrograms {
 public:
  SessionPrograms(const Model& model, const SessionOptions& options);

  Device& device() const { return *device_; }
  /// From that for all the samples down.
  const std::deque<ModelProgram>& all() const { return programs_; }
  /// Its place among them. Throws ValueError if there is none.
  std::size_t placeFor(std::int64_t samples) const;
  std::int64_t workspaceBytes() const;

  /// Writes the random key of the next run.
  void nextKey(std::int64_t* key) const;

 private:
  void add(const Model& model, const std::vector<TensorType>& types, bool isStreaming);
  void addFewer(const Model& model, std::vector<TensorType> types, const SessionOptions& options);

  Device* device_;
  Rounding rounding_;
  std::deque<ModelProgram> programs_;
  std::int64_t seed_ = 0;
  mutable std::atomic<std::int64_t> runs_;
};

}  // namespace lamina::detail
