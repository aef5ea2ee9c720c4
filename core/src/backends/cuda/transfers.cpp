#include "backends/cuda/transfers.hpp"

#include "runtime/faults.hpp"

#include <algorithm>

namespace lamina::detail::cuda {

void copyToGpu(Stream& stream, const void* source, std::byte* target, std::int64_t bytes) {
  constexpr std::int64_t pieceBytes = Stream::stagingBytes / 8;  // one travels while the next is being staged
  for (std::int64_t done = 0; done < bytes; done += pieceBytes) {
    if (done > 0 && done % Stream::stagingBytes == 0) stream.finish();
    std::byte* const staged = stream.staging() + done % Stream::stagingBytes;
    const std::int64_t count = std::min(pieceBytes, bytes - done);
    std::copy_n(static_cast<const std::byte*>(source) + done, count, staged);
    stream.upload(staged, target + done, count);
  }
  stream.finish();
}

void copyToHost(Stream& stream, const std::byte* source, void* target, std::int64_t bytes) {
  for (std::int64_t done = 0; done < bytes; done += Stream::stagingBytes) {
    const std::int64_t count = std::min(Stream::stagingBytes, bytes - done);
    stream.download(source + done, stream.staging(), count);
    stream.finish();
    std::copy_n(stream.staging(), count, static_cast<std::byte*>(target) + done);
  }
}

void finishAndCheck(Stream& stream, const Fault* fault) {
  if (fault == nullptr) return stream.finish();
  Fault found;
  copyToHost(stream, reinterpret_cast<const std::byte*>(fault), &found, sizeof found);
  if (found.kind == Fault::None) return;
  const auto report = [&] {
    found.kind == Fault::NotWhole ? failAsNotAnId(found.value) : failAsOutOfRange(found.index, found.size);
  };
  found.origin != nullptr ? withContext(*found.origin, report) : report();
}

}  // namespace lamina::detail::cuda
