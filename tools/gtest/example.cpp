// A plugin's own test program. What GoogleTest leaves of the arguments goes to `conformance`.

#include "plumbline_gtest.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::vector<std::string> command{PLUMB_CONFORMANCE};
  command.insert(command.end(), argv + 1, argv + argc);
  plumb::register_tests("Conformance", command);
  return RUN_ALL_TESTS();
}
