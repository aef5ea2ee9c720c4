#include "import/python/operations.hpp"

#include "core/tensor_access.hpp"
#include "layers/function.hpp"
#include "layers/naming.hpp"

#include <algorithm>
#include <deque>

namespace lamina::detail::python {
namespace {

std::vector<std::string_view> wordsOf(std::string_view text, char separator = ' ') {
  std::vector<std::string_view> words;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

/// By a name such as "tf.image.resize".
class RoutineTable {
 public:
  RoutineTable() {
    for (const auto family : {plainRoutines, composedRoutines}) {
      for (const Routine& routine : family()) {
        for (const std::string_view name : wordsOf(routine.names)) byName_.emplace(name, routine);
      }
    }
    for (const OperationKind& kind : OperationKind::all()) addOpsFunction(kind);
  }

  const Routine* find(const std::string& name) const {
    auto found = byName_.find(name);
    if (found == byName_.end() && name.starts_with("tf1.")) found = byName_.find("tf." + name.substr(4));
    return found != byName_.end() ? &found->second : nullptr;
  }

 private:
  /// Unless it is listed, a function of `keras.ops` takes its class' operands and then its options. So does NumPy's, as
  /// far as the second.
  void addOpsFunction(const OperationKind& kind) {
    if (kind.module == tensorFlowOnly || kind.module == laminaOnly) return;
    std::vector<std::string_view> names;
    std::ranges::transform(kind.parameters, std::back_inserter(names), &Parameter::name);
    const std::string function = snakeCase(kind.className);
    const Routine routine{{}, signatures_.emplace_back(fmt::to_string(fmt::join(names, " "))), kind.className};
    const Routine& own =
        byName_.emplace((kind.module == "image" ? "ops.image." : "ops.") + function, routine).first->second;
    if (kind.module != "numpy") return;
    Routine numpys = own;
    if (const std::size_t third = numpys.parameters.find(" keepdims"); third != std::string_view::npos) {
      numpys.parameters = signatures_.emplace_back(std::string(numpys.parameters).insert(third, " dtype"));
    }
    byName_.emplace("np." + function, numpys);
  }

  std::deque<std::string> signatures_;
  std::map<std::string, Routine, std::less<>> byName_;
};

/// One that starts with "*" takes all the positional arguments that are left.
NamedArguments bindArguments(const Routine& routine, const CallArguments& call, Heap& heap) {
  NamedArguments bound;
  std::size_t positionals = 0;
  std::size_t keywords = call.keywords.count("name");
  for (const std::string_view parameter : wordsOf(routine.parameters)) {
    const std::vector<std::string_view> names = wordsOf(parameter, '|');
    if (parameter.starts_with('*')) {
      const auto first =
          call.positional.begin() + static_cast<std::ptrdiff_t>(std::exchange(positionals, call.positional.size()));
      bound.push_back({parameter.substr(1), heap.toArgument(heap.list({first, call.positional.end()}))});
    } else if (positionals < call.positional.size()) {
      bound.push_back({names[0], heap.toArgument(call.positional[positionals++])});
    } else if (const auto name =
                   std::ranges::find_if(names, [&](std::string_view own) { return call.keywords.contains(own); });
               name != names.end()) {
      bound.push_back({names[0], heap.toArgument(call.keywords.find(*name)->second)});
      ++keywords;
    }
  }
  if (positionals != call.positional.size() || keywords != call.keywords.size()) {
    fail<ValueError>("lamina takes only the arguments ({}), but got {}", routine.parameters,
                     printable(describeCall("", call)));
  }
  std::erase_if(bound, [](const NamedArgument& argument) { return argument.name == "_"; });
  return bound;
}

}  // namespace

Argument Given::operator[](std::string_view name) const {
  const auto found = std::ranges::find(arguments_, name, &NamedArgument::name);
  return found != arguments_.end() ? found->value : Argument();
}

ConfigValue Given::plain(std::string_view name) const {
  const auto spell = [](const Argument& leaf) {
    return leaf.as<Tensor>() != nullptr ? Argument::spelledOut(*leaf.as<Tensor>()) : leaf;
  };
  return (*this)[name].map(spell).toConfig();
}

NamedArguments Given::with(const NamedArguments& changes) const {
  NamedArguments changed = changes;
  std::ranges::copy_if(arguments_, std::back_inserter(changed), [&](const NamedArgument& own) {
    return std::ranges::count(changes, own.name, &NamedArgument::name) == 0;
  });
  return changed;
}

void checkConstantSize(const Shape& shape) {
  constexpr std::int64_t mostElements = 1 << 24;
  if (shape.product().valueOr(0) > mostElements)
    fail<ValueError>("a constant of {} is past the limit of {} elements", shape, mostElements);
}

Tensors runKind(std::string_view kind, const NamedArguments& arguments) {
  const OperationNode node(kind, arguments);
  // Ops on constants run at once, so the size of their result is looked at first.
  bool isConstant = true;
  const auto bare = [&](const Argument& leaf) -> Argument {
    const Tensor tensor = leaf.toTensor({});
    isConstant = isConstant && tensor.hasValues();
    return TensorAccess::abstract(tensor.type());
  };
  Argument::List sketch = node.arguments();
  for (std::size_t index = 0; index < node.kind().operandCount; ++index) {
    if (node.kind().parameters[index].type <= Parameter::Type::Tensors && !sketch[index].isNone())
      sketch[index] = sketch[index].map(bare);
  }
  for (const Tensor& result : isConstant ? node.kind().run(sketch, {}) : Tensors()) checkConstantSize(result.shape());
  return node.run({});
}

std::optional<Object> Library::callOperation(const std::string& name, const CallArguments& arguments) {
  static const RoutineTable table;
  const Routine* routine = table.find(name);
  if (routine == nullptr) return std::nullopt;
  NamedArguments bound = bindArguments(*routine, arguments, *heap_);
  std::erase_if(bound, [&](const NamedArgument& own) {
    // To TensorFlow, None means the default. To keras.ops it may mean every axis.
    const bool isNumPys = name.starts_with("ops.") || name.starts_with("np.");
    return own.value.isNone() && !isNumPys &&
           std::ranges::count(routine->defaults, own.name, &NamedArgument::name) != 0;
  });
  const Given given(Given(routine->defaults, conventions_).with(bound), conventions_);
  const auto* kind = std::get_if<std::string_view>(&routine->run);
  const Tensors results = kind != nullptr ? runKind(*kind, given.all()) : std::get<1>(routine->run)(given);

  const std::string formula = describeCall(name, arguments);
  if (results.size() == 1 && !name.ends_with("split") && !name.ends_with("unstack"))
    return heap_->array(results[0], formula);
  Objects parts;
  for (const Tensor& result : results)
    parts.push_back(heap_->array(result, fmt::format("{}[{}]", formula, parts.size())));
  return heap_->list(parts);
}

}  // namespace lamina::detail::python
