#pragma once

// Runs the real program, as a user's script would.

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "models/files.h"
#include "models/testing.h"

namespace plumb {

class Program : public testing::Test {
 protected:
  // Runs a shell command in the scratch folder, with the program on the path. Returns its status.
  int shell(const std::string& command) {
    const std::string line = text(
        "cd '{}' && export PATH='{}':\"$PATH\" && rm -f report.json && ({}) >out.txt 2>err.txt",
        folder.path.string(), path_of_this_binary().parent_path().string(), command);
    // NOLINTNEXTLINE(bugprone-command-processor): replay commands are meant for a shell.
    const int status = std::system(line.c_str());
    out = read_file(folder / "out.txt");
    err = read_file(folder / "err.txt");
    const bool reported = std::filesystem::exists(folder / "report.json");
    report = reported ? nlohmann::json::parse(read_file(folder / "report.json")) : nullptr;
    return WEXITSTATUS(status);
  }

  int conformance(const std::string& arguments) {
    return shell("conformance --report report.json " + arguments);
  }

  [[nodiscard]] int count(const char* status) const { return report.at("summary").at(status); }

  void expect_report_fits_its_schema() {
    write_file(folder / "checked.json", report.dump());
    EXPECT_EQ(shell(text("'{}' -W ignore -m jsonschema -i checked.json '{}'", PLUMB_PYTHON,
                         (build / "share/plumbline/report.schema.json").string())),
              0)
        << err;
  }

  [[nodiscard]] std::string test_device(std::string_view name) const {
    return text("--plugin '{}/lib/test-devices/{}.so'", build.string(), name);
  }

  std::filesystem::path build = path_of_this_binary().parent_path().parent_path();
  ScratchFolder folder;
  std::string out;
  std::string err;
  nlohmann::json report;
};

}  // namespace plumb
