#include "command_line.hpp"

#include "commands.hpp"
#include "core/fail.hpp"
#include "core/program.hpp"
#include "core/spelling.hpp"
#include "core/system.hpp"
#include "interruption.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <map>
#include <new>

namespace lamina::cli {
namespace {

constexpr int badFile = 1;
constexpr int badCall = 2;

/// An unset shell variable would otherwise pass for leaving the flag out.
std::string checkNamesFile(const std::string& argument) {
  return argument.empty() || argument.ends_with('=') ? "the file's name is empty" : "";
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "lamina " + std::string(version()));
    app_.require_subcommand(0, 1);
    app_.allow_windows_style_options(false);  // there too, a path may start with a slash
    app_.footer("The exit status is 0, 1 for a bad model or bad data, or 2 for a bad call.");

    CLI::App& summaryFlags =
        addCommand("summary", summary, "Show each layer's output shape and cost", "model.keras --input-shape 96,96,3");
    summaryFlags.add_flag_callback("--expand", [this] { arguments_.expand = true; }, "Open nested models");
    addJson(summaryFlags);

    addJson(addCommand("sizes", sizes, "Find the input sizes at which a model runs", "unet.keras"));

    CLI::App& plotFlags = addCommand("plot", plot, "Draw a model's graph", "model.keras --output model.svg");
    addFiles(plotFlags, "-o,--output", arguments_.outputs, "An .svg, .png or .dot file. Without one, DOT is printed");
    plotFlags.add_flag_callback(
        "--no-expand", [this] { arguments_.expand = false; }, "Draw a nested model as one layer");

    addComparing(addCommand("diff", diff, "Compare two models", "old.h5 new.keras --input x.npy"));

    addPredicting(addCommand("predict", predict, "Run a model on arrays, images or text",
                             "model.keras cat.jpg dog.png --top 3 --labels classes.txt"));

    CLI::App& convertFlags =
        addCommand("convert", convert, "Save a model in another format", "old.h5 --output new.keras");
    addFiles(convertFlags, "-o,--output", arguments_.outputs, "A .keras, .h5, .json or .weights.h5 file to write")
        ->required();

    CLI::App& fitFlags = addCommand("fit", fit, "Train a model on arrays, tables or a folder of classes",
                                    "model.keras --input x.npy --target y.npy --epochs 5 --output trained.keras");
    addSamples(fitFlags);
    addTraining(fitFlags);

    CLI::App& evaluateFlags = addCommand("evaluate", evaluate, "Compute a model's loss and metrics",
                                         "model.keras --input x.npy --target y.npy --metric accuracy");
    addSamples(evaluateFlags);
    addPrecision(evaluateFlags);

    addCalibrating(addCommand("calibrate", calibrate, "Find the ranges that int8 needs, from typical samples",
                              "model.keras --input x.npy --output calibrated.keras"));

    CLI::App& benchFlags = addCommand("bench", bench, "Time a model on random input", "model.keras --threads 1");
    addRunning(benchFlags, "The samples in each run (default: 1)");
    benchFlags.add_option("--seconds", arguments_.seconds, "How long to keep running (default: 2)")
        ->check(CLI::Range(0.0, 86400.0).description(""))
        ->type_name("S");
    benchFlags.add_flag("--profile", arguments_.profile, "Also time each layer, for as long again");
    benchFlags.add_flag("--train", arguments_.train, "Time training steps, with the file's optimizer and loss")
        ->excludes(addPrecision(benchFlags));
    addJson(benchFlags);

    addGenerating(addCommand("generate", generate, "Have a language model go on from a prompt",
                             "gpt2_preset --prompt 'Once upon a time'"));
  }

  int run(int count, char** words) {
    try {
      parse({words + std::min(count, 1), words + count});
      if (app_.get_subcommands().empty()) {
        throw CLI::RequiredError(fmt::format("A command ({})", fmt::join(commandNames(), ", ")));
      }
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      detail::fail<UsageError>("{}\nSee `lamina {}--help`.",
                               findUnknownWord().value_or(detail::printable(error.what())),
                               chosen.empty() ? "" : chosen[0]->get_name() + " ");
    }
    return 0;
  }

 private:
  /// CLI11 would take an argument in brackets for a list of its own. A NUL after it, which no argument has, hides that.
  void parse(std::vector<std::string> words) {
    for (std::string& word : words) word.append(word.ends_with(']') ? 1 : 0, '\0');
    for (CLI::App* const command : app_.get_subcommands({})) {
      for (CLI::Option* const option : command->get_options()) {
        option->transform([](const std::string& word) { return word.substr(0, word.find('\0')); });
      }
    }
    std::ranges::reverse(words);
    app_.parse(words);
  }

  std::vector<std::string> commandNames() const {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
    return names;
  }

  /// A misspelt word causes other errors, such as a missing option, so it is the one to report.
  std::optional<std::string> findUnknownWord() const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    std::vector<std::string> flags;
    for (const CLI::Option* option : (chosen.empty() ? app_ : *chosen[0]).get_options()) {
      for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    }
    for (const std::string& word : app_.remaining(true)) {
      if (word.starts_with('-') && word != "--" && word != "-") {
        const std::string flag = word.substr(0, word.find('='));
        return fmt::format("there is no option {}{}", detail::quote(flag), detail::didYouMean(flag, flags));
      }
      if (chosen.empty()) {
        return fmt::format("there is no command {}{}", detail::quote(word), detail::didYouMean(word, commandNames()));
      }
    }
    return std::nullopt;
  }

  CLI::App& addCommand(const std::string& name, void (*action)(const Arguments&), const std::string& purpose,
                       const std::string& example) {
    CLI::App& command = *app_.add_subcommand(name, purpose);
    command.footer("Example: lamina " + name + " " + example);
    command.callback([this, action] { action(arguments_); });
    command
        .add_option("MODEL", arguments_.model, "A .keras or .h5 file, a SavedModel, a config, or the like; - for stdin")
        ->required()
        ->type_name("");
    command.add_option("--weights", arguments_.weights, "Take the weights from this file")
        ->check(checkNamesFile)
        ->type_name("FILE");
    command.add_option("--input-shape", arguments_.inputShapes, "Another shape for an input, without the batch axis")
        ->allow_extra_args(false)
        ->type_name("[NAME=]224,224,3");
    command.add_option("--replace", arguments_.replacements, "Swap a layer, as in 'lambda=Rescaling(scale=1/255)'")
        ->allow_extra_args(false)
        ->type_name("NAME=LAYER");
    command.add_option("--define", arguments_.definitions, "Give a constant that a Lambda reads, as in latent_dim=2")
        ->allow_extra_args(false)
        ->type_name("NAME=VALUE");
    command.add_flag("--ignore-unknown-options", arguments_.ignoreUnknownOptions,
                     "Load layers with options that lamina does not know, at the risk of other numbers");
    command.add_option("--backend", arguments_.backend, "What Keras 1 ran on, if the names of its weights mislead")
        ->check(CLI::IsMember({"tensorflow", "theano"}).description(""))
        ->type_name("tensorflow|theano");
    addPreset(command);
    return command;
  }

  template <class Count>
  static CLI::Option* addCount(CLI::App& command, const std::string& flag, Count& count, const std::string& help) {
    return command.add_option(flag, count, help)->check(CLI::Range(1, 1 << 30).description(""))->type_name("N");
  }

  /// `choices` must outlast the command.
  template <class Enum>
  static CLI::Option* addChoice(CLI::App& command, const std::string& flag, Enum& value,
                                const std::map<std::string, Enum>& choices, const std::string& help) {
    const auto choose = [&value, &choices](const std::string& name) { value = choices.at(name); };
    return command.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(choices).description(""));
  }

  void addPreset(CLI::App& command) {
    static const std::map<std::string, hub::Task> tasks{{"backbone", hub::Task::Backbone},
                                                        {"causal-lm", hub::Task::CausalLM}};
    hub::PresetOptions& preset = arguments_.preset;
    for (CLI::Option* option :
         {addChoice(command, "--task", preset.task, tasks, "What to make of a preset (default: what it was saved as)")
              ->type_name("backbone|causal-lm"),
          addCount(command, "--num-classes", preset.numClasses, "Make a classifier of a preset, with a new head"),
          addCount(command, "--sequence-length", preset.sequenceLength, "The most tokens that a text is given"),
          command.add_option("--start-token", preset.startToken, "For a Llama 3 tokenizer")->type_name("TOKEN"),
          command.add_option("--end-token", preset.endToken, "The same for a text's end")->type_name("TOKEN")}) {
      option->group("For KerasHub's models");
    }
  }

  void addGenerating(CLI::App& command) {
    static const std::map<std::string, hub::Sampler> samplers{
        {"greedy", hub::Sampler::Greedy}, {"top-k", hub::Sampler::TopK}, {"top-p", hub::Sampler::TopP}};
    hub::GenerateOptions& options = arguments_.generating;
    addTexts(command, "--prompt", arguments_.texts, "The text to go on from. Repeat it for several")->required();
    addCount(command, "--max-length", options.maxLength, "In tokens, with the prompt's (default: the preprocessor's)");
    addChoice(command, "--sampler", options.sampler, samplers, "How to choose each token (default: top-k)")
        ->type_name("greedy|top-k|top-p");
    addCount(command, "--k", options.k, "Choose among so many of the likeliest (default: 5 for top-k)");
    command.add_option("--p", options.p, "For top-p: the share that they must pass together (default: 0.1)")
        ->check(CLI::Range(0.0, 1.0).description(""))
        ->type_name("P");
    command.add_option("--temperature", options.temperature, "Above 1, unlikely tokens gain (default: 1)")
        ->check(CLI::PositiveNumber.description(""))
        ->type_name("T");
    command.add_option("--seed", arguments_.seed, "Makes the choices repeatable")->type_name("N");
    addTexts(command, "--stop", arguments_.stops, "A token that ends a text, in place of the tokenizer's");
    command.add_flag("--strip-prompt", options.stripPrompt, "Print only what follows the prompt");
    addDevice(command);
    addPrecision(command);
    addJson(command);
  }

  static CLI::Option* addFiles(CLI::App& command, const std::string& flag, std::vector<std::string>& files,
                               const std::string& help) {
    return command.add_option(flag, files, help)->check(checkNamesFile)->allow_extra_args(false)->type_name("FILE");
  }

  /// Not as a list, for which CLI11 takes "{}" to be an empty one.
  static CLI::Option* addTexts(CLI::App& command, const std::string& flag, std::vector<std::string>& texts,
                               const std::string& help) {
    const auto keep = [&texts](const std::string& text) { texts.push_back(text); };
    return command.add_option(flag, CLI::callback_t(), help)->take_all()->each(keep)->type_name("TEXT");
  }

  void addJson(CLI::App& command) { command.add_flag("--json", arguments_.json, "Print JSON"); }

  void addRunning(CLI::App& command, const std::string& batchHelp) {
    addCount(command, "--batch-size", arguments_.batchSize, batchHelp);
    addDevice(command);
  }

  void addDevice(CLI::App& command) {
    command.add_option("--threads", arguments_.threads, "How many threads to use (default: one for each core)")
        ->check(CLI::Range(0, 1024).description(""))
        ->type_name("N");
    const auto choose = [this](const std::string& name) {
      arguments_.device = name == toString(DeviceType::Cuda) ? DeviceType::Cuda : DeviceType::Cpu;
      if (arguments_.device == DeviceType::Cuda) {
        fmt::print(stderr,
                   "lamina: the CUDA back end has never been run on a GPU, so compare its results with the CPU's\n");
      }
      asUsage([&] { detail::deviceOf(arguments_.device); });
    };
    command
        .add_option_function<std::string>("--device", choose,
                                          "Where to run (default: cpu). cuda has never been run on a GPU")
        ->check(CLI::IsMember({"cpu", "cuda"}).description(""))
        ->type_name("cpu|cuda");
  }

  CLI::Option* addPrecision(CLI::App& command,
                            const std::string& help = "Of the products with weights (default: float32)") {
    static const std::map<std::string, ComputePrecision> precisions{{"float32", ComputePrecision::Float32},
                                                                    {"bfloat16", ComputePrecision::BFloat16},
                                                                    {"int8", ComputePrecision::Int8}};
    return addChoice(command, "--precision", arguments_.precision, precisions, help)
        ->type_name("float32|bfloat16|int8");
  }

  void addTolerance(CLI::App& command, const std::string& help) {
    command.add_option("--tolerance", arguments_.tolerance, help)
        ->check(CLI::NonNegativeNumber.description(""))
        ->type_name("T");
  }

  CLI::Option* addInputs(CLI::App& command) {
    return addFiles(command, "--input", arguments_.inputs, "A file for each input, in order or as NAME=FILE");
  }

  void addScale(CLI::App& command) {
    static const std::map<std::string, PixelScale> scales{{"0..255", PixelScale::ZeroTo255},
                                                          {"0..1", PixelScale::ZeroToOne},
                                                          {"-1..1", PixelScale::MinusOneToOne},
                                                          {"caffe", PixelScale::Caffe},
                                                          {"torch", PixelScale::Torch}};
    const auto choose = [this](const std::string& name) { arguments_.scale = scales.at(name); };
    command
        .add_option_function<std::string>("--scale", choose, "Of an image's pixels (default: a guess, which is stated)")
        ->check(CLI::IsMember(scales).description(""))
        ->type_name("0..255|0..1|-1..1|caffe|torch");
  }

  void addPredicting(CLI::App& command) {
    command.add_option("FILES", arguments_.files, "Samples as .npy, .npz, .csv, images, lines of text, or a folder")
        ->type_name("");
    addInputs(command);
    addFiles(command, "-o,--output", arguments_.outputs,
             "An .npy, .csv or .png file for each output. Without any, they are printed");
    addScale(command);
    addTexts(command, "--text", arguments_.texts, "A sample for a model of text. Repeat it for several");
    command.add_flag("--echo", arguments_.echo, "Show each result beside its text or its file's name");
    addJson(command);
    command.add_option("--top", arguments_.top, "Print each sample's best classes")
        ->check(CLI::Range(1, 1 << 30).description(""))
        ->type_name("K");
    command.add_option("--labels", arguments_.labels, "The names of the classes, one on each line")
        ->check(checkNamesFile)
        ->type_name("FILE");
    command.add_option("--layer", arguments_.layer, "Give this layer's output, not the model's")->type_name("NAME");
    addRunning(command, "The most samples to run at once (default: 32)");
    addPrecision(command);
  }

  void addCalibrating(CLI::App& command) {
    addInputs(command)->required();
    addScale(command);
    addFiles(command, "-o,--output", arguments_.outputs, "The .keras file to write")->required();
    addTolerance(command, "For outputs, relative to the largest (default: 0.03)");
    addRunning(command, "The most samples to run at once (default: 32)");
    addJson(command);
  }

  void addComparing(CLI::App& command) {
    command.add_option("OTHER", arguments_.other, "The model to compare it with. With --precision, it may be left out")
        ->type_name("");
    command.add_option("--other-weights", arguments_.otherWeights, "Take OTHER's weights from this file")
        ->check(checkNamesFile)
        ->type_name("FILE");
    addInputs(command);
    addScale(command);
    addTolerance(command, "For outputs, relative to the largest (default: 1e-4)");
    addPrecision(command, "Run OTHER at this one, and show each layer's error");
    addJson(command);
  }

  void addSamples(CLI::App& command) {
    addInputs(command)->required();
    addScale(command);
    addFiles(command, "--target", arguments_.targets, "The same for what each output should be");
    command.add_option("--loss", arguments_.losses, "In place of the file's: one for all outputs, or one for each")
        ->allow_extra_args(false)
        ->type_name("NAME");
    command.add_option("--metric", arguments_.metrics, "In place of the file's, such as accuracy")
        ->allow_extra_args(false)
        ->type_name("NAME");
    addRunning(command, "The samples in each batch (default: 32)");
    addJson(command);
  }

  void addTraining(CLI::App& command) {
    addFiles(command, "-o,--output", arguments_.outputs, "Where to save the trained model")->required();
    addCount(command, "--epochs", arguments_.epochs, "How often to go through the samples (default: 1)");
    addCount(command, "--lora-rank", arguments_.loraRank,
             "Freeze a backbone of KerasHub's, and train LoRA in its attention");
    command.add_option("--optimizer", arguments_.optimizer, "A new one, such as adam, in place of the file's")
        ->type_name("NAME");
    command.add_option("--learning-rate", arguments_.learningRate, "In place of the optimizer's own")
        ->check(CLI::NonNegativeNumber.description(""))
        ->type_name("RATE");
    command.add_option("--validation-split", arguments_.validationSplit, "The share of the samples to hold out")
        ->check(CLI::Range(0.0, 1.0).description(""))
        ->type_name("SHARE");
    command.add_option("--class-weights", arguments_.classWeights, "How much each class counts, from class 0 on")
        ->check(CLI::NonNegativeNumber.description(""))
        ->allow_extra_args(false)
        ->delimiter(',')
        ->type_name("1,2.5");
    command.add_option("--plot", arguments_.plot, "Draw the loss and the metrics in this .svg file")
        ->check(checkNamesFile)
        ->type_name("FILE");
    command.add_flag("--no-shuffle", arguments_.noShuffle, "Keep the samples in order");
    command.add_option("--seed", arguments_.seed, "Makes shuffling and dropout repeatable")->type_name("N");
  }

  CLI::App app_{"Inspect, run, train and convert Keras models.", "lamina"};
  Arguments arguments_;
};

int report(const char* message, int status) {
  note(message);
  return status;
}

}  // namespace

void note(const std::string& text) {
  std::cout.flush();  // so that on a terminal it stands after the results
  std::cerr << "lamina: " << text << '\n';
}

int runCommandLine(int count, char** words) {
  detail::prepareStandardStreams();
  try {
    const int status = CommandLine().run(count, words);
    return std::fflush(stdout) == 0 ? status : report("cannot write to standard output", badFile);
  } catch (const Interrupted& stop) {
    return 128 + stop.signal;
  } catch (const UsageError& error) {
    return report(error.what(), badCall);
  } catch (const std::bad_alloc&) {
    return report("there is not enough memory", badFile);
  } catch (const std::exception& error) {
    return report(error.what(), badFile);
  }
}

}  // namespace lamina::cli
