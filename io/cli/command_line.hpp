#pragma once

namespace lamina::cli {

/// All that the `lamina` command does, given the arguments of `main`. Gives the exit status.
int runCommandLine(int count, char** words);

}  // namespace lamina::cli
