#include "backends/cpu/product/appetite.hpp"

#include "backends/cpu/product/channelwise.hpp"
#include "backends/cpu/product/scheme.hpp"
#include "backends/cpu/product/thin.hpp"
#include "backends/cpu/product/winograd.hpp"

namespace lamina::detail::cpu {
namespace {

template <class Op>
Appetite productAppetite(const Op& op, const Signature& signature) {
  if (hasFewColumns(signature)) return {};
  const Encoding input = schemeOf(op, signature).input;
  Appetite appetite{std::vector<std::optional<Encoding>>(signature.operands.size(), Encoding()), true,
                    !input.isPlain()};
  appetite.operands[0] = input;
  if (op.epilogue.hasResidual) appetite.operands.back().reset();
  return appetite;
}

/// These encode only whole vectors, as they store them.
Appetite windowAppetite(const native::Epilogue& epilogue, const Signature& signature) {
  const bool activatesLater = epilogue.activation && epilogue.activation->kind != op::Unary::Kind::Clip;
  return {.encodesResult = !activatesLater && signature.result.shape.back().value() >= simd::products().panelWidth / 2};
}

Appetite appetiteOfLink(const native::Chain::Link& link, const Signature& signature) {
  return std::visit([&](const auto& op) { return appetiteOf(op, signature); }, link.op);
}

}  // namespace

Appetite appetiteOf(const native::MatMul& op, const Signature& signature) { return productAppetite(op, signature); }

Appetite appetiteOf(const native::ConvTranspose& op, const Signature& signature) {
  return productAppetite(op, signature);
}

Appetite appetiteOf(const native::Conv& op, const Signature& signature) {
  const bool isProduct = !isDepthwise(signature) && !chooseWinogradTile(op, signature);
  return isProduct ? productAppetite(op, signature) : windowAppetite(op.epilogue, signature);
}

Appetite appetiteOf(const op::Pool& /*op*/, const Signature& signature) { return windowAppetite({}, signature); }

Appetite appetiteOf(const native::Chain& op, const Signature& signature) {
  const std::vector<Signature> links = signaturesOfLinks(op, signature);
  Appetite whole;
  for (std::size_t link = 0; link < links.size(); ++link) {
    Appetite own = appetiteOfLink(op.links[link], links[link]);
    own.operands.resize(links[link].operands.size(), Encoding());
    whole.operands.insert(whole.operands.end(), own.operands.begin() + (link == 0 ? 0 : 1), own.operands.end());
    whole.encodesResult = own.encodesResult;
    whole.isNarrow = own.isNarrow;
  }
  return whole;
}

std::vector<Signature> signaturesOfLinks(const native::Chain& op, const Signature& signature) {
  std::vector<Signature> links;
  std::size_t operand = 1;
  bool lastEncodes = false;
  for (const native::Chain::Link& link : op.links) {
    Signature own;
    own.operands = {links.empty() ? signature.operands[0] : links.back().result};
    own.constants = {nullptr};
    own.encodings = {links.empty() ? signature.encodingOf(0) : Encoding()};
    own.result = {link.result};
    for (; std::ssize(own.operands) <= link.operands; ++operand) {
      own.operands.push_back(signature.operands[operand]);
      own.constants.push_back(signature.constants[operand]);
      own.encodings.push_back(signature.encodingOf(operand));
    }
    const Appetite appetite = appetiteOfLink(link, own);
    if (lastEncodes && !appetite.operands.empty()) {
      own.encodings[0] = links.back().resultEncoding = appetite.operands[0].value_or(Encoding());
    }
    lastEncodes = appetite.encodesResult;
    links.push_back(std::move(own));
  }
  links.back().resultEncoding = signature.resultEncoding;
  return links;
}

}  // namespace lamina::detail::cpu
