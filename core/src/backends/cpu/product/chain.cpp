// A chain runs a band of rows at a time, so that what one link gives the next is still in cache. On a band, a link is
// an ordinary op on a smaller tensor. The rows that two bands' windows share are kept, not computed again.
#include "backends/cpu/product/appetite.hpp"
#include "backends/cpu/shares.hpp"
#include "core/memory.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace lamina::detail::cpu {
namespace {

constexpr std::size_t maxLinks = native::Chain::maxLinks;

/// [first, last) along the first spatial axis.
struct Rows {
  std::int64_t first = 0;
  std::int64_t last = 0;

  std::int64_t count() const { return last - first; }
};

class Link {
 public:
  Link(native::Chain::Link link, Signature signature, int firstOperand)
      : link_(std::move(link)),
        signature_(std::move(signature)),
        firstOperand_(firstOperand),
        window_(link_.window().front()),
        inputRows_(signature_.operands[0].shape[1].value()),
        inputRowSize_(signature_.operands[0].shape.slice(2).elementCount()),
        rows_(link_.result[1].value()),
        rowSize_(link_.result.slice(2).elementCount()) {}

  std::int64_t rows() const { return rows_; }
  std::int64_t rowSize() const { return rowSize_; }
  std::int64_t rowBytes() const { return rowSize_ * signature_.resultEncoding.bytes(); }
  std::int64_t inputRowBytes() const { return inputRowSize_ * signature_.encodingOf(0).bytes(); }
  std::int64_t inputRows() const { return inputRows_; }

  Rows inputOf(Rows output) const {
    const Rows padded = paddedInputOf(output);
    return {std::max<std::int64_t>(padded.first, 0), std::min(padded.last, inputRows_)};
  }

  /// Must come before `run` for those rows.
  const Kernel& prepareFor(Rows output) {
    const auto [entry, isNew] = kernels_.try_emplace(geometryOf(output));
    if (!isNew) return entry->second;
    Signature band = signature_;
    band.operands[0].shape = band.operands[0].shape.with(0, 1).with(1, inputOf(output).count());
    band.result.shape = band.result.shape.with(0, 1).with(1, output.count());
    return entry->second = std::visit(
               [&](auto op) {
                 op.window.front().padding = paddingOf(output);
                 return prepare(op, band);
               },
               link_.op);
  }

  /// `launch` is the chain's, but for its output, scratch and pool.
  void run(Launch launch, std::int64_t sample, Rows output, const void* input) const {
    std::array<const void*, 4> operands{input};
    std::copy_n(launch.operands + firstOperand_, link_.operands, operands.begin() + 1);
    if (const auto* conv = std::get_if<native::Conv>(&link_.op); conv != nullptr && conv->epilogue.hasResidual) {
      const void*& residual = operands[link_.operands];
      residual = signature_.encodingOf(link_.operands).at(residual, (sample * rows_ + output.first) * rowSize_);
    }
    launch.operands = operands.data();
    kernels_.at(geometryOf(output)).run(launch);
  }

 private:
  using Geometry = std::tuple<std::int64_t, int, int>;

  Rows paddedInputOf(Rows output) const {
    return {output.first * window_.stride - window_.padding.before,
            (output.last - 1) * window_.stride - window_.padding.before + window_.extent()};
  }

  Margin paddingOf(Rows output) const {
    return {static_cast<int>(inputOf(output).first - paddedInputOf(output).first),
            static_cast<int>(paddedInputOf(output).last - inputOf(output).last)};
  }

  Geometry geometryOf(Rows output) const { return {output.count(), paddingOf(output).before, paddingOf(output).after}; }

  native::Chain::Link link_;
  Signature signature_;
  int firstOperand_;
  op::WindowAxis window_;
  std::int64_t inputRows_;
  std::int64_t inputRowSize_;
  std::int64_t rows_;
  std::int64_t rowSize_;
  std::map<Geometry, Kernel> kernels_;
};

class ChainKernel {
 public:
  ChainKernel(const native::Chain& chain, const Signature& signature) : samples_(signature.result.shape[0].value()) {
    int operand = 1;
    std::vector<int> firstOperands;
    for (Signature& own : signaturesOfLinks(chain, signature)) {
      const native::Chain::Link& link = chain.links[links_.size()];
      links_.emplace_back(link, std::move(own), operand);
      firstOperands.push_back(std::exchange(operand, operand + link.operands));
    }
    bandRows_ = chooseBandRows(chain);
    bands_ = divideRoundingUp(links_.back().rows(), bandRows_);
    const std::int64_t bandCost =
        static_cast<std::int64_t>(chain.flops / 16) / (samples_ * bands_) + bandRows_ * links_[0].rowSize();
    for (std::size_t link = 0; link < links_.size(); ++link) prepareLink(link, firstOperands[link]);
    shareBytes_ += kernelScratchBytes_;
    shares_ = {samples_ * bands_, bandCost, shareBytes_};
  }

  std::int64_t scratchBytes() const { return shares_.scratchBytes(); }
  const std::vector<int>& packedOperands() const { return packedOperands_; }

  void operator()(const Launch& launch) const {
    // Each thread takes one stretch of bands, since the first of a stretch has more to compute.
    shares_.run(launch, [&](std::int64_t first, std::int64_t last, std::byte* scratch) {
      runBands(launch, scratch, first, last);
    });
  }

 private:
  /// The rows of one link's result that the next link reads for a band, and those of them that are new.
  struct Piece {
    Rows needed;
    Rows added;
  };
  using Pieces = std::array<Piece, maxLinks>;

  /// If `resumes`, the band before has just been done.
  Pieces piecesOf(std::int64_t band, std::int64_t bandRows, bool resumes) const {
    Pieces pieces{};
    Rows needed{band * bandRows, std::min((band + 1) * bandRows, links_.back().rows())};
    Rows done{0, needed.first};
    for (std::size_t link = links_.size(); link-- > 0;) {
      const Rows added{resumes ? std::max(needed.first, done.last) : needed.first, needed.last};
      pieces[link] = {needed, added};
      if (added.count() <= 0) break;
      needed = links_[link].inputOf(added);
      done = links_[link].inputOf(done);
    }
    return pieces;
  }

  /// As many as fit in cache, but enough for the products to repay reading their weights.
  std::int64_t chooseBandRows(const native::Chain& chain) const {
    const std::int64_t rows = links_.back().rows();
    const auto bytesFor = [&](std::int64_t bandRows) {
      const Pieces pieces = piecesOf(rows / bandRows / 2, bandRows, false);
      std::int64_t bytes = 0;
      for (std::size_t link = 0; link < links_.size(); ++link)
        bytes += pieces[link].needed.count() * links_[link].rowBytes();
      return bytes;
    };
    const std::int64_t rowPixels = chain.links.back().result.slice(2, -1).elementCount();
    std::int64_t most = std::min(rows, divideRoundingUp(native::Chain::fewestPixels, rowPixels));
    while (most < rows && bytesFor(most + 1) <= native::Chain::cacheBytes * 5 / 8) ++most;
    return divideRoundingUp(rows, divideRoundingUp(rows, most));
  }

  void prepareLink(std::size_t link, int firstOperand) {
    std::int64_t mostRows = 0;
    const Kernel* kernel = nullptr;
    for (std::int64_t band = 0; band < bands_; ++band) {
      for (const bool resumes : {false, band > 0}) {
        const Piece piece = piecesOf(band, bandRows_, resumes)[link];
        if (piece.added.count() <= 0) continue;
        kernel = &links_[link].prepareFor(piece.added);
        kernelScratchBytes_ = std::max(kernelScratchBytes_, alignedSize(kernel->scratchBytes));
        mostRows = std::max(mostRows, piece.needed.count());
      }
    }
    for (const int packed : kernel->packedOperands) packedOperands_.push_back(firstOperand + packed - 1);
    bufferOffsets_[link] = shareBytes_;
    if (link + 1 < links_.size()) shareBytes_ += alignedSize(mostRows * links_[link].rowBytes());
  }

  void runBands(const Launch& launch, std::byte* scratch, std::int64_t first, std::int64_t last) const {
    ThreadPool thisThread(1);
    std::array<std::int64_t, maxLinks> firstHeld{};  // the row at the start of each link's buffer
    const auto rowOf = [&](std::size_t link, std::int64_t row) {
      return scratch + bufferOffsets_[link] + (row - firstHeld[link]) * links_[link].rowBytes();
    };
    for (std::int64_t index = first; index < last; ++index) {
      const std::int64_t sample = index / bands_;
      const Pieces pieces = piecesOf(index % bands_, bandRows_, index > first && index % bands_ > 0);
      for (std::size_t link = 0; link < links_.size(); ++link) {
        const auto& [needed, added] = pieces[link];
        if (added.count() <= 0) continue;
        const Link& step = links_[link];
        std::byte* output = nullptr;
        if (link + 1 == links_.size()) {
          output = launch.result<std::byte>() + (sample * step.rows() + added.first) * step.rowBytes();
        } else {
          const std::int64_t kept = (added.first - needed.first) * step.rowBytes();
          if (kept > 0) std::memmove(rowOf(link, firstHeld[link]), rowOf(link, needed.first), kept);
          firstHeld[link] = needed.first;
          output = rowOf(link, added.first);
        }
        const std::int64_t inputRow = step.inputOf(added).first;
        const std::byte* input =
            link == 0 ? launch.operand<std::byte>(0) + (sample * step.inputRows() + inputRow) * step.inputRowBytes()
                      : rowOf(link - 1, inputRow);
        step.run({launch.operands, output, scratch + shareBytes_ - kernelScratchBytes_, &thisThread}, sample, added,
                 input);
      }
    }
  }

  std::vector<Link> links_;
  std::int64_t samples_;
  std::int64_t bandRows_ = 0;
  std::int64_t bands_ = 0;  // of each sample
  Shares shares_;
  // A thread's share of the scratch memory holds each link's buffer, and then the scratch of the link that is running.
  std::array<std::int64_t, maxLinks> bufferOffsets_{};
  std::int64_t kernelScratchBytes_ = 0;
  std::int64_t shareBytes_ = 0;
  std::vector<int> packedOperands_;
};

}  // namespace

Kernel prepare(const native::Chain& op, const Signature& signature) {
  const auto chain = std::make_shared<const ChainKernel>(op, signature);
  return {[chain](const Launch& launch) { (*chain)(launch); }, chain->scratchBytes(), chain->packedOperands()};
}

}  // namespace lamina::detail::cpu
