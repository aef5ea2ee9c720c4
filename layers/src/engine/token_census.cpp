#include "layers/token_census.hpp"

#include <functional>
#include <utility>

namespace lamina::detail {

void TokenCensus::add(std::span<const std::string> document) {
  ++documentCount_;
  for (const std::string& token : document) {
    Tally& tally = tallyOf(token, std::hash<std::string>()(token));
    ++tally.count;
    if (std::exchange(tally.lastDocument, documentCount_) != documentCount_) ++tally.documents;
  }
}

TokenCensus::Tally& TokenCensus::tallyOf(const std::string& token, std::size_t hash) {
  if (2 * tallies_.size() >= slots_.size()) grow();
  for (std::size_t place = hash;; ++place) {
    Slot& slot = slots_[place & (slots_.size() - 1)];
    if (slot.number == 0) {
      tallies_.push_back({token});
      slot = {hash, tallies_.size()};
    }
    if (slot.hash == hash && tallies_[slot.number - 1].token == token) return tallies_[slot.number - 1];
  }
}

void TokenCensus::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.number == 0) continue;
    std::size_t place = slot.hash;
    while (slots_[place & (slots_.size() - 1)].number != 0) ++place;
    slots_[place & (slots_.size() - 1)] = slot;
  }
}

}  // namespace lamina::detail
