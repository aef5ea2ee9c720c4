// Two operands are brought to (batch, rows, depth) and (batch, depth, columns), and multiplied.
#include <lamina/core/ops.hpp>

#include "core/fail.hpp"

#include <algorithm>
#include <string>

namespace lamina::ops {
namespace {

using detail::fail;

/// A tensor with a letter for each axis.
struct Term {
  Tensor tensor;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }

  Shape sizes(std::string_view wanted) const {
    Shape shape;
    for (const char letter : wanted) shape.append(tensor.shape()[static_cast<int>(letters.find(letter))]);
    return shape;
  }

  /// Has just the axes `wanted`, in that order, and sums over the others.
  Tensor arranged(std::string_view wanted) const {
    std::vector<int> order;
    std::vector<int> summed;
    for (const char letter : wanted) order.push_back(static_cast<int>(letters.find(letter)));
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (wanted.find(letters[axis]) != std::string::npos) continue;
      summed.push_back(static_cast<int>(order.size()));
      order.push_back(axis);
    }
    const Tensor ordered = transpose(tensor, order);
    return summed.empty() ? ordered : sum(ordered, summed);
  }
};

/// Spells "..." as `count` digits, which align from the last axis.
std::string spelledOut(std::string_view subscripts, std::ptrdiff_t count) {
  std::string letters(subscripts);
  if (const std::size_t dots = letters.find("..."); dots != std::string::npos) {
    letters.replace(
        dots, 3,
        std::string_view("76543210").substr(Shape::maxRank - std::clamp<std::ptrdiff_t>(count, 0, Shape::maxRank)));
  }
  for (const char letter : letters) {
    if (letter == '.' || std::ranges::count(letters, letter) > 1) {
      fail<ValueError>("einsum does not support the subscripts {}", detail::quote(subscripts));
    }
  }
  return letters;
}

/// `needed` has the letters that the output or a later term has.
Term contract(const Term& left, const Term& right, std::string_view needed) {
  std::string batch;
  std::string rows;
  std::string depth;
  std::string columns;
  const auto isNeeded = [needed](char letter) { return needed.find(letter) != std::string::npos; };
  for (const char letter : left.letters) {
    if (right.has(letter)) {
      (isNeeded(letter) ? batch : depth) += letter;
    } else if (isNeeded(letter)) {
      rows += letter;
    }
  }
  for (const char letter : right.letters) {
    if (!left.has(letter) && isNeeded(letter)) columns += letter;
  }
  if (!left.sizes(depth).isCompatibleWith(right.sizes(depth))) {
    fail<ShapeError>("einsum cannot sum {} of {} against {} of {}", depth, left.tensor.shape(), depth,
                     right.tensor.shape());
  }
  const auto matrices = [&](const Term& term, const std::string& first, const std::string& second) {
    return reshape(term.arranged(batch + first + second),
                   term.sizes(batch) + Shape{term.sizes(first).product(), term.sizes(second).product()});
  };
  const Tensor product = matmul(matrices(left, rows, depth), matrices(right, depth, columns));
  return {reshape(product, product.shape().slice(0, -2) + left.sizes(rows) + right.sizes(columns)),
          batch + rows + columns};
}

}  // namespace

Tensor einsum(std::string_view equation, const Tensors& operands) {
  std::string rest(equation);
  std::erase(rest, ' ');
  const std::size_t arrow = rest.find("->");
  if (arrow == std::string::npos || std::ranges::count(rest, ',') + 1 != std::ssize(operands)) {
    fail<ValueError>("einsum needs \"->\", and subscripts for each of {}, but got {}",
                     detail::countOf(operands.size(), "operand"), detail::quote(equation));
  }
  std::vector<Term> terms;
  std::ptrdiff_t elided = 0;
  std::size_t start = 0;
  for (const Tensor& operand : operands) {
    const std::size_t end = std::min(rest.find(',', start), arrow);
    const std::string subscripts = rest.substr(start, end - start);
    const std::ptrdiff_t unnamed = operand.rank() - std::ssize(spelledOut(subscripts, 0));
    terms.push_back({operand, spelledOut(subscripts, unnamed)});
    if (std::ssize(terms.back().letters) != operand.rank()) {
      fail<ShapeError>("the subscripts {} do not fit the shape {}", detail::quote(subscripts), operand.shape());
    }
    elided = std::max(elided, unnamed);
    start = end + 1;
  }

  const std::string output = spelledOut(rest.substr(arrow + 2), elided);
  Term result = terms[0];
  for (std::size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (std::size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].letters;
    result = contract(result, terms[next], needed);
  }
  if (!std::ranges::all_of(output, [&](char letter) { return result.has(letter); })) {
    fail<ValueError>("the output of {} has a letter that no operand has", detail::quote(equation));
  }
  return result.arranged(output);
}

}  // namespace lamina::ops
