#include <lamina/io/inspect.hpp>

#include "core/fail.hpp"
#include "core/system.hpp"
#include "io/output_files.hpp"

namespace lamina {

using namespace detail;

std::string detail::plotFormatOf(const std::filesystem::path& path) {
  const std::string ending = utf8Of(path.extension());
  if (ending == ".dot" || ending == ".gv") return "dot";
  if (ending == ".svg" || ending == ".png") return ending.substr(1);
  fail<ValueError>("a plot's name must end with .svg, .png, .dot or .gv, but got {}", quote(utf8Of(path)));
}

void savePlot(const ModelSummary& summary, const std::filesystem::path& path, const PlotOptions& options) {
  const std::string format = plotFormatOf(path);
  const std::string dot = formatDot(summary, options);
  PendingFile file(path);
  file.write(format == "dot" ? dot : withContext("SVG and PNG need Graphviz (a .dot file does not)", [&] {
    return runFilter({"dot", "-T" + format}, dot);
  }));
  file.commit();
}

}  // namespace lamina
