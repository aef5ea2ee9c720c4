// Op nodes, call arguments and masks, as each generation of Keras saves and runs them.
#include "io/json.hpp"
#include "layers/operation.hpp"
#include "support/support.hpp"

#include <set>

namespace lamina::test {
namespace {

void checkPredicts(const Model& model, const Config& row) {
  CHECK_CLOSE(model.predict(tensorsFrom(row.at("inputs"))), tensorsFrom(row.at("outputs")));
}

TEST_CASE("graphs give the numbers of the Keras that saved them, and still do after lamina has") {
  const Scratch scratch;
  // The first is a second name, which no function makes today. The second is lamina's own.
  std::set<std::string> covered{"Abs", "RandomUniform"};
  for (const Config& row : readCases("graphs.jsonl")) {
    INFO(row.get<std::string>("name"));
    CHECK_NOTHROW([&] {
      const Model model = modelFromJson(detail::writeJson(row.at("model")));
      for (const auto& [name, values] : row.at("weights").config())
        assignInOrder(model.layer(name), tensorsFrom(values));
      checkPredicts(model, row);
      saveModel(model, scratch / "saved.keras");
      checkPredicts(loadModel(scratch / "saved.keras"), row);
      for (const LayerPtr& layer : model.layers()) covered.insert(layer->className());
    }());
  }
  const std::string manual = readFile(sourcePath("docs/layers.md"));
  for (const detail::OperationKind& kind : detail::OperationKind::all()) {
    const std::string name(kind.className);
    CHECK_MESSAGE(covered.contains(name), name, " is in no fixture");
    CHECK_MESSAGE(manual.find(name) != std::string::npos, name, " is not in the manual");
  }
}

std::string tensorFlowOp(const std::string& function, const std::string& keywords) {
  return R"({"class_name": "Functional", "config": {"input_layers": [["x", 0, 0]], "output_layers": [["op", 0, 0]], "layers": [
      {"class_name": "InputLayer", "name": "x", "config": {"name": "x", "batch_input_shape": [null, 2, 2]}},
      {"class_name": "TFOpLambda", "name": "op", "config": {"name": "op", "function": ")" +
         function + R"("}, "inbound_nodes": [["x", 0, 0, {)" + keywords + "}]]}]}}";
}

TEST_CASE("logsumexp keeps infinities") {
  const Model model = modelFromJson(tensorFlowOp("math.reduce_logsumexp", R"("axis": -1)"));
  CHECK_CLOSE(model.predict(Tensor({1, 2, 2}, {-INFINITY, -INFINITY, 1, INFINITY})),
              Tensor({1, 2}, {-INFINITY, INFINITY}));
}

TEST_CASE("an op or an argument that lamina lacks is refused by name") {
  CHECK(modelFromJson(tensorFlowOp("linalg.matmul", R"("b": ["x", 0, 0], "transpose_b": false)")).outputShape() ==
        Shape{None, 2, 2});
  CHECK_REFUSES(FormatError, "'exclusive'", modelFromJson(tensorFlowOp("math.cumsum", R"("exclusive": true)")));
  CHECK_REFUSES(FormatError, "TFOpLambda sparse.add: 'op'", modelFromJson(tensorFlowOp("sparse.add", "")));
  CHECK_REFUSES(FormatError, "must be a constant", modelFromJson(tensorFlowOp("transpose", R"("perm": ["x", 0, 0])")));
  CHECK_REFUSES(FormatError, "needs an axis", modelFromJson(tensorFlowOp("compat.v1.squeeze", R"("axis": [])")));
  std::string ofIntegers = tensorFlowOp("math.reduce_mean", "");
  ofIntegers.insert(ofIntegers.find(R"("batch_input_shape")"), R"("dtype": "int32", )");
  CHECK_REFUSES(FormatError, "mean of integers", modelFromJson(ofIntegers));
  CHECK_REFUSES(FormatError, "cannot cast to 'uint64'", modelFromJson(tensorFlowOp("cast", R"("dtype": "uint64")")));
}

}  // namespace
}  // namespace lamina::test
