#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace lamina::detail {

/// Counts tokens a document at a time. Its table is flat, since one of nodes would miss the cache several times for
/// each token of a large text.
class TokenCensus {
 public:
  struct Tally {
    std::string token;
    std::int64_t count = 0;
    std::int64_t documents = 0;
    std::int64_t lastDocument = 0;  ///< From 1
  };

  void add(std::span<const std::string> document);

  const std::vector<Tally>& tallies() const { return tallies_; }
  std::int64_t documentCount() const { return documentCount_; }

 private:
  struct Slot {
    std::size_t hash = 0;
    std::size_t number = 0;  // of a tally, from 1
  };

  Tally& tallyOf(const std::string& token, std::size_t hash);
  void grow();

  std::vector<Tally> tallies_;
  std::vector<Slot> slots_{16};  // a power of two, and at most half full
  std::int64_t documentCount_ = 0;
};

}  // namespace lamina::detail
