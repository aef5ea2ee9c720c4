#include "base/sip_hash.hpp"

#include "core/arithmetic.hpp"

#include <bit>

namespace lamina::detail {
namespace {

class SipState {
 public:
  explicit SipState(const std::array<std::uint64_t, 2>& key)
      : a_(key[0] ^ 0x736f6d6570736575U),
        b_(key[1] ^ 0x646f72616e646f6dU),
        c_(key[0] ^ 0x6c7967656e657261U),
        d_(key[1] ^ 0x7465646279746573U) {}

  void absorb(std::uint64_t word) {
    d_ ^= word;
    mix(2);
    a_ ^= word;
  }

  std::uint64_t finish() {
    c_ ^= 0xFFU;
    mix(4);
    return a_ ^ b_ ^ c_ ^ d_;
  }

 private:
  void mix(int rounds) {
    const auto fold = [](std::uint64_t& sum, std::uint64_t& other, int bits) {
      sum += other;
      other = std::rotl(other, bits) ^ sum;
    };
    for (; rounds > 0; --rounds) {
      fold(a_, b_, 13);
      fold(c_, d_, 16);
      a_ = std::rotl(a_, 32);
      fold(c_, b_, 17);
      fold(a_, d_, 21);
      c_ = std::rotl(c_, 32);
    }
  }

  std::uint64_t a_;
  std::uint64_t b_;
  std::uint64_t c_;
  std::uint64_t d_;
};

}  // namespace

std::uint64_t sipHash(const std::array<std::uint64_t, 2>& key, std::string_view message) {
  SipState state(key);
  const std::uint64_t length = message.size();
  for (; message.size() >= 8; message.remove_prefix(8)) state.absorb(littleEndianNumber(message.substr(0, 8)));
  state.absorb(length << 56U | littleEndianNumber(message));
  return state.finish();
}

}  // namespace lamina::detail
