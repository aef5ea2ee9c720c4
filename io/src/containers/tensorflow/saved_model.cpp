#include "containers/tensorflow/saved_model.hpp"

#include "io/json.hpp"

#include <algorithm>

namespace lamina::detail::tf {
namespace {

struct MetaGraphField {
  static constexpr int inFile = 2, info = 1, graph = 2, signature = 5, asset = 6, objects = 7;
};
struct InfoField {
  static constexpr int tag = 4, version = 5;
};
struct SignatureField {
  static constexpr int input = 1, output = 2, tensorName = 1;
};
struct AssetField {
  static constexpr int index = 1, fileName = 2;
};
struct SavedField {
  static constexpr int user = 4, asset = 5, function = 6, variable = 7, bareFunction = 8, constant = 9, metadata = 3,
                       nodeName = 1;
};
struct VariableField {
  static constexpr int type = 1, shape = 2, isTrainable = 3, name = 6;
};
struct TraceField {
  static constexpr int inGraph = 2, name = 1, specification = 2, parameters = 1, bound = 2, arguments = 3, results = 4;
};
struct KerasField {
  static constexpr int node = 1, id = 2, metadata = 5;
};
struct StructureField {
  static constexpr int none = 1, real = 11, integer = 12, text = 13, flag = 14, shape = 31, type = 32, tensor = 33,
                       list = 51, tuple = 52, dictionary = 53, namedTuple = 54;
};
struct ItemField {
  static constexpr int item = 1, pair = 2, key = 1, value = 2;
};
struct SpecField {
  static constexpr int name = 1, shape = 2, type = 3;
};

/// Protocol buffers can be no longer.
constexpr std::int64_t mostGraphBytes = std::int64_t{1} << 31U;

/// A dictionary's keys are sorted, as they are when TensorFlow flattens it.
ConfigValue readStructure(const Message& value, int depth = 0) {
  constexpr int deepest = 32;
  if (depth > deepest) fail<FormatError>("a trace's arguments are nested more than {} deep", deepest);
  if (value.has(StructureField::none)) return {};
  if (value.has(StructureField::real)) return value.fixed<double>(StructureField::real);
  if (value.has(StructureField::text)) return value.text(StructureField::text);
  if (value.has(StructureField::flag)) return value.integer(StructureField::flag) != 0;
  if (value.has(StructureField::shape)) return readShape(value.message(StructureField::shape));
  if (value.has(StructureField::type)) return nameOfType(value.integer(StructureField::type));
  if (value.has(StructureField::integer)) {
    const auto zigzag = static_cast<std::uint64_t>(value.integer(StructureField::integer));
    return (zigzag & 1U) != 0 ? ~(zigzag >> 1U) : zigzag >> 1U;
  }
  if (value.has(StructureField::tensor)) {
    const Message spec = value.message(StructureField::tensor);
    return Config{{std::string(SavedModel::tensorKey), nameOfType(spec.integer(SpecField::type))},
                  {"shape", readShape(spec.message(SpecField::shape))},
                  {"name", spec.text(SpecField::name)}};
  }
  if (value.has(StructureField::list) || value.has(StructureField::tuple)) {
    ConfigValue::List items;
    const int field = value.has(StructureField::list) ? StructureField::list : StructureField::tuple;
    for (const Message& item : value.message(field).messages(ItemField::item))
      items.push_back(readStructure(item, depth + 1));
    return items;
  }
  if (!value.has(StructureField::dictionary) && !value.has(StructureField::namedTuple))
    throw FormatError("a trace takes or gives a sparse or ragged tensor, or some other object that lamina lacks");
  std::vector<Config::Entry> entries;
  for (const auto& [key, item] : value.message(StructureField::dictionary).map(ItemField::item))
    entries.push_back({std::string(key), readStructure(Message(item), depth + 1)});
  for (const Message& pair : value.message(StructureField::namedTuple).messages(ItemField::pair))
    entries.push_back(
        {std::string(pair.text(ItemField::key)), readStructure(pair.message(ItemField::value), depth + 1)});
  return Config(std::move(entries));
}

/// From Python's FullArgSpec, whose defaults may be objects of any kind.
std::vector<std::string> parametersIn(const Message& specification) {
  std::vector<std::string> names;
  const Message fields = specification.message(TraceField::parameters).message(StructureField::namedTuple);
  for (const Message& pair : fields.messages(ItemField::pair)) {
    if (pair.text(ItemField::key) == "args")
      names = readStructure(pair.message(ItemField::value)).as<std::vector<std::string>>();
  }
  if (!names.empty() && names[0] == "self") names.erase(names.begin());
  return names;
}

Message servingMetaGraph(const Message& file) {
  const std::vector<Message> all = file.messages(MetaGraphField::inFile);
  if (all.empty()) throw FormatError("the SavedModel has no graph");
  const auto found = std::ranges::find_if(all, [](const Message& metaGraph) {
    return metaGraph.message(MetaGraphField::info).texts(InfoField::tag) == std::vector<std::string_view>{"serve"};
  });
  return found != all.end() ? *found : all[0];
}

void readSignature(const Message& metaGraph, ServedGraph& served) {
  std::map<std::string_view, std::string_view> signatures = metaGraph.map(MetaGraphField::signature);
  signatures.erase("__saved_model_init_op");
  const Message signature(signatures.size() == 1 ? signatures.begin()->second : signatures["serving_default"]);
  for (const auto& [key, tensor] : signature.map(SignatureField::input))
    served.inputs.emplace(key, Message(tensor).text(SignatureField::tensorName));
  for (const auto& [key, tensor] : signature.map(SignatureField::output))
    served.outputs.emplace(key, Message(tensor).text(SignatureField::tensorName));
}

}  // namespace

SavedModel::SavedModel(const Source& file, std::optional<Archive> folder)
    : file_(file.size() <= mostGraphBytes ? file.inMemory()
                                          : throw FormatError("its graph is over the limit of 2 GiB")),
      folder_(std::move(folder)),
      metaGraph_(servingMetaGraph(Message(file_.bytes()))),
      served_{readGraphDef(metaGraph_.message(MetaGraphField::graph), file_)},
      objects_(metaGraph_.message(MetaGraphField::objects), file_),
      concreteFunctions_(metaGraph_.message(MetaGraphField::objects).map(TraceField::inGraph)) {
  served_.savedBy = fmt::format("TensorFlow {}", metaGraph_.message(MetaGraphField::info).text(InfoField::version));
  readSignature(metaGraph_, served_);
  const std::string notes = read("keras_metadata.pb").value_or("");
  for (const Message& node :
       withContext("keras_metadata.pb", [&] { return Message(notes).messages(KerasField::node); }))
    metadata_.emplace(node.integer(KerasField::id), node.text(KerasField::metadata));
}

Config SavedModel::metadataOf(Id object) const {
  const auto noted = metadata_.find(object);
  const std::string_view json = noted != metadata_.end()
                                    ? noted->second
                                    : objects_.record(object).message(SavedField::user).text(SavedField::metadata);
  return json.empty() ? Config() : parseJson(json).config();
}

std::optional<SavedModel::Variable> SavedModel::variable(Id object) const {
  if (!objects_.record(object).has(SavedField::variable)) return std::nullopt;
  const Message facts = objects_.record(object).message(SavedField::variable);
  return Variable{std::string(facts.text(VariableField::name)), nameOfType(facts.integer(VariableField::type)),
                  readShape(facts.message(VariableField::shape)).value_or(Shape{None}),
                  facts.integer(VariableField::isTrainable) != 0};
}

std::optional<std::string> SavedModel::nodeOfConstant(Id object) const {
  if (!objects_.record(object).has(SavedField::constant)) return std::nullopt;
  return std::string(objects_.record(object).message(SavedField::constant).text(SavedField::nodeName));
}

std::optional<std::string> SavedModel::contentOfAsset(Id object) const {
  if (!objects_.record(object).has(SavedField::asset)) return std::nullopt;
  const std::vector<Message> assets = metaGraph_.messages(MetaGraphField::asset);
  const auto index =
      static_cast<std::size_t>(objects_.record(object).message(SavedField::asset).integer(AssetField::index));
  if (index >= assets.size()) fail<FormatError>("it has no asset {}", index);
  const std::string name = "assets/" + checkedRelativePath(assets[index].text(AssetField::fileName));
  std::optional<std::string> content = read(name);
  if (!content) fail<FormatError>("its file {} is missing", quote(name));
  return content;
}

std::vector<SavedModel::Trace> SavedModel::tracesOf(Id function) const {
  const Message& record = objects_.record(function);
  if (record.has(SavedField::bareFunction))
    return {readTrace(record.message(SavedField::bareFunction).text(TraceField::name), Message())};
  const Message traced = record.message(SavedField::function);
  std::vector<Trace> traces;
  for (const std::string_view name : traced.texts(TraceField::name))
    traces.push_back(readTrace(name, traced.message(TraceField::specification)));
  return traces;
}

SavedModel::Trace SavedModel::readTrace(std::string_view function, const Message& specification) const {
  const auto found = concreteFunctions_.find(function);
  const Message facts(found != concreteFunctions_.end() ? found->second : "");
  const ConfigValue call =
      facts.has(TraceField::arguments) ? readStructure(facts.message(TraceField::arguments)) : ConfigValue();
  if (!call.isList() || call.list().size() != 2) fail<FormatError>("it does not say how to call {}", quote(function));
  const std::vector<std::string> names = parametersIn(specification);
  std::vector<Config::Entry> arguments;
  for (const ConfigValue& value : call.list()[0].list()) {
    const std::size_t place = arguments.size();
    arguments.push_back({place < names.size() ? names[place] : fmt::format("args_{}", place), value});
  }
  arguments.insert(arguments.end(), call.list()[1].config().begin(), call.list()[1].config().end());
  const std::vector<std::int64_t> bound = facts.integers(TraceField::bound);
  return {std::string(function),
          Config(std::move(arguments)),
          {bound.begin(), bound.end()},
          readStructure(facts.message(TraceField::results))};
}

Checkpoint SavedModel::variables() const { return variablesIn(folder_); }

std::optional<std::string> SavedModel::read(const std::string& name) const {
  if (!folder_ || !folder_->contains(name)) return std::nullopt;
  return withContext(printable(name), [&] { return folder_->open(name, maxJsonBytes).readAll(maxJsonBytes); });
}

Checkpoint variablesIn(const std::optional<Archive>& folder) {
  if (!folder || !folder->contains("variables/variables.index"))
    throw FormatError("its weights are missing: a SavedModel has them in the folder `variables`");
  return {*folder, "variables/variables"};
}

}  // namespace lamina::detail::tf
