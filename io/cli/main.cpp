#include "commands.hpp"
#include "core/fail.hpp"

#include <CLI/CLI.hpp>

#include <cstdio>
#include <iostream>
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
    app_.footer("The exit status is 0, 1 for a bad model or bad data, or 2 for a bad call.");

    CLI::App& summaryFlags =
        addCommand("summary", summary, "Show each layer's output shape and parameters", "model.keras");
    addJson(summaryFlags);

    CLI::App& predictFlags =
        addCommand("predict", predict, "Run a model on NumPy arrays", "model.keras --input x.npy --output y.npy");
    addFiles(predictFlags, "--input", arguments_.inputs, "An .npy file for each input, in order or as NAME=FILE")
        ->required();
    addFiles(predictFlags, "--output", arguments_.outputs, "The same for the outputs, which are otherwise printed");
    addRunning(predictFlags, "The most samples to run at once (default: 32)");

    CLI::App& convertFlags =
        addCommand("convert", convert, "Save a model in another format", "old.h5 --output new.keras");
    addFiles(convertFlags, "--output", arguments_.outputs, "A .keras, .h5, .json or .weights.h5 file to write")
        ->required();

    CLI::App& fitFlags = addCommand("fit", fit, "Train a model on NumPy arrays",
                                    "model.keras --input x.npy --target y.npy --epochs 5 --output trained.keras");
    addSamples(fitFlags);
    addTraining(fitFlags);

    addSamples(addCommand("evaluate", evaluate, "Compute a model's loss and metrics on NumPy arrays",
                          "model.keras --input x.npy --target y.npy --metric accuracy"));

    CLI::App& benchFlags = addCommand("bench", bench, "Time a model on random input", "model.keras --threads 1");
    addRunning(benchFlags, "The samples in each run (default: 1)");
    benchFlags.add_option("--seconds", arguments_.seconds, "How long to keep running (default: 2)")
        ->check(CLI::Range(0.0, 86400.0).description(""))
        ->type_name("S");
    benchFlags.add_flag("--profile", arguments_.profile, "Also time each layer, for as long again");
    addJson(benchFlags);
  }

  int run(int count, char** words) {
    try {
      app_.parse(count, words);
      if (app_.get_subcommands().empty())
        throw CLI::RequiredError("A command (summary, predict, convert, fit, evaluate or bench)");
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw UsageError(detail::printable(error.what()) + "\nSee `lamina --help`.");
    }
    return 0;
  }

 private:
  CLI::App& addCommand(const std::string& name, void (*action)(const Arguments&), const std::string& purpose,
                       const std::string& example) {
    CLI::App& command = *app_.add_subcommand(name, purpose);
    command.footer("Example: lamina " + name + " " + example);
    command.callback([this, action] { action(arguments_); });
    command.add_option("MODEL", arguments_.model, "A .keras file or folder, an .h5 file, or a JSON config")
        ->required()
        ->type_name("");
    command.add_option("--weights", arguments_.weights, "Take the weights from this file")
        ->check(checkNamesFile)
        ->type_name("FILE");
    command.add_option("--input-shape", arguments_.inputShapes, "Another shape for an input, without the batch axis")
        ->allow_extra_args(false)
        ->type_name("[NAME=]224,224,3");
    command.add_flag("--ignore-unknown-options", arguments_.ignoreUnknownOptions,
                     "Load layers with options that lamina does not know, at the risk of other numbers");
    command.add_option("--backend", arguments_.backend, "What Keras 1 ran on, if the names of its weights mislead")
        ->check(CLI::IsMember({"tensorflow", "theano"}).description(""))
        ->type_name("tensorflow|theano");
    return command;
  }

  static CLI::Option* addFiles(CLI::App& command, const std::string& flag, std::vector<std::string>& files,
                               const std::string& help) {
    return command.add_option(flag, files, help)->check(checkNamesFile)->allow_extra_args(false)->type_name("FILE");
  }

  void addJson(CLI::App& command) { command.add_flag("--json", arguments_.json, "Print JSON"); }

  void addRunning(CLI::App& command, const std::string& batchHelp) {
    command.add_option("--batch-size", arguments_.batchSize, batchHelp)
        ->check(CLI::Range(1, 1 << 30).description(""))
        ->type_name("N");
    command.add_option("--threads", arguments_.threads, "How many threads to use (default: one for each core)")
        ->check(CLI::Range(0, 1024).description(""))
        ->type_name("N");
  }

  void addSamples(CLI::App& command) {
    addFiles(command, "--input", arguments_.inputs, "An .npy file for each input, in order or as NAME=FILE")
        ->required();
    addFiles(command, "--target", arguments_.targets, "The same for what each output should be")->required();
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
    addFiles(command, "--output", arguments_.outputs, "Where to save the trained model")->required();
    command.add_option("--epochs", arguments_.epochs, "How often to go through the samples (default: 1)")
        ->check(CLI::Range(1, 1 << 30).description(""))
        ->type_name("N");
    command.add_option("--optimizer", arguments_.optimizer, "A new one, such as adam, in place of the file's")
        ->type_name("NAME");
    command.add_option("--learning-rate", arguments_.learningRate, "In place of the optimizer's own")
        ->check(CLI::NonNegativeNumber.description(""))
        ->type_name("RATE");
    command.add_option("--validation-split", arguments_.validationSplit, "The share of the samples to hold out")
        ->check(CLI::Range(0.0, 1.0).description(""))
        ->type_name("SHARE");
    command.add_flag("--no-shuffle", arguments_.noShuffle, "Keep the samples in order");
    command.add_option("--seed", arguments_.seed, "Makes shuffling and dropout repeatable")->type_name("N");
  }

  CLI::App app_{"Inspect, run, train and convert Keras models.", "lamina"};
  Arguments arguments_;
};

int report(const char* message, int status) {
  std::cerr << "lamina: " << message << '\n';
  return status;
}

}  // namespace
}  // namespace lamina::cli

int main(int count, char** words) {
  using namespace lamina::cli;
  try {
    const int status = CommandLine().run(count, words);
    return std::fflush(stdout) == 0 ? status : report("cannot write to standard output", badFile);
  } catch (const UsageError& error) {
    return report(error.what(), badCall);
  } catch (const std::bad_alloc&) {
    return report("there is not enough memory", badFile);
  } catch (const std::exception& error) {
    return report(error.what(), badFile);
  }
}
