// LoRA, and what else a layer can be given after it is made.
#include "support/support.hpp"

namespace lamina::test {
namespace {

TEST_CASE("LoRA adds the scaled product of its factors, and trains those in place of the kernel") {
  Sequential model({2});
  model.add(Dense(1, {.useBias = false, .kernelInitializer = "ones", .name = "dense"}));
  const Tensor x({1, 2}, {1, 2});
  CHECK(model.predict(x).values()[0] == 3);
  Layer& dense = model.layer("dense");
  dense.enableLora(1, {.alpha = 2, .aInitializer = "ones", .bInitializer = "ones"});
  CHECK(model.predict(x).values()[0] == 3 + 2 * 3);
  CHECK(model.paramCount() == 5);
  CHECK(model.trainableParamCount() == 3);

  // The output is x . (kernel + 2 a b), so its gradients are 2 b x and 2 x . a.
  model.compile({.optimizer = SGD({.learningRate = 0.125}), .loss = "mae"});
  model.trainOnBatch(x, Tensor::zeros({1, 1}));
  CHECK_CLOSE(dense.weights().at("kernel"), Tensor::full({2, 1}, 1));
  CHECK_CLOSE(dense.weights().at("lora_kernel_a"), Tensor({2, 1}, {0.75F, 0.5F}));
  CHECK_CLOSE(dense.weights().at("lora_kernel_b"), Tensor::full({1, 1}, 0.25F));

  const Tensor tuned = Tensor::full({1, 1}, 3 + 2 * 1.75F * 0.25F);
  dense.enableLora(2);
  CHECK_CLOSE(model.predict(x), tuned);
  CHECK(model.trainableParamCount() == 6);
}

TEST_CASE("LoRA is refused where Keras has none") {
  CHECK_REFUSES(ValueError, "only Dense", LSTM(2).enableLora(1));
  CHECK_REFUSES(ValueError, "at least 1", Dense(2).enableLora(0));
  CHECK_REFUSES(ValueError, "constraint", Dense(2, {.kernelConstraint = constraints::NonNeg()}).enableLora(1));
}

TEST_CASE("any layer or model takes an activity regularizer, and a file keeps it") {
  Sequential inner({2});
  inner.add(Identity()).setActivityRegularizer(regularizers::L1(1));
  Rescaling doubling(2);
  doubling.setActivityRegularizer(regularizers::L2(1));
  Sequential model({2});
  model.add(inner).add(doubling);
  for (Model each : {Model(model), modelFromJson(modelToJson(model))}) {
    each.compile({});
    CHECK(each.evaluate(ramp({1, 2}), {}).at("loss") == (1 + 2) + (4 + 16));
  }
}

TEST_CASE("a NaN or a small negative number is not the id 0") {
  for (const float id : {NAN, -0.9F}) {
    const Tensor ids({1, 1}, {id});
    for (const DType dtype : {DType::Float32, DType::Int32}) {
      const Symbol x = Input({1}, {.dtype = dtype});
      for (const Symbol& y : {Embedding(3, 2)(x), CategoryEncoding(3)(x)}) {
        CHECK_REFUSES(ValueError, "expected whole numbers", Model(x, y).predict(ids));
      }
    }
    Sequential counter(Input({1}, {.dtype = DType::Int32}));
    CHECK_REFUSES(ValueError, "expected whole numbers", Session(counter).setInput(0, ids));
    Sequential classifier({1});
    classifier.add(Dense(2, {.activation = "softmax"}));
    const Loss anything([](const Tensor& /*target*/, const Tensor& p) { return ops::sum(p, {-1}); });
    for (const CompileOptions& options :
         {CompileOptions{.loss = "sparse_categorical_crossentropy"}, {.loss = anything, .metrics = {"accuracy"}}}) {
      classifier.compile(options);
      CHECK_REFUSES(ValueError, "not the number of one of its classes", classifier.evaluate(ramp({1, 1}), ids));
    }
  }
}

/// Logs a value that rises with each epoch.
class Rising : public Callback {
 public:
  explicit Rising(std::string name) : name_(std::move(name)) {}
  void onEpochEnd(TrainingRun& run) override { run.logs[name_] = run.epoch; }

 private:
  std::string name_;
};

TEST_CASE("a monitor knows which way a metric improves, whatever its number or its name") {
  Sequential model({1});
  model.add(Dense(1, {.activation = "sigmoid"}));
  model.compile({.loss = "mse",
                 .metrics = {"AUC", metrics::Precision({.name = "sure"}),
                             Metric("MeanAbsoluteError", Config{{"name", "off_acc"}})}});
  const auto epochsWith = [&](const std::string& name) {
    const FitOptions options{
        .epochs = 4, .verbose = false, .callbacks = {Rising(name), EarlyStopping({.monitor = name, .patience = 1})}};
    return model.fit(ramp({1, 1}), ramp({1, 1}), options).at("loss").size();
  };
  for (const char* name : {"auc_1", "val_precision_12", "val_sure"}) CHECK(epochsWith(name) == 4);
  for (const char* name : {"mae_1", "off_acc"}) CHECK(epochsWith(name) == 2);
}

}  // namespace
}  // namespace lamina::test
