#include "command_line.hpp"

int main(int count, char** words) { return lamina::cli::runCommandLine(count, words); }
