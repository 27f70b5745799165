#include "fuzz/target.h"

#include "conformance/cases/random.h"
#include "models/testing.h"

namespace plumb::fuzz {
namespace {

class EachTarget : public testing::TestWithParam<Target> {
 protected:
  ScratchFolder folder;
};

INSTANTIATE_TEST_SUITE_P(Fuzzers, EachTarget,
                         testing::Values(onnx_target(), ir_target(), text_target(),
                                         reports_target()),
                         [](const auto& test) { return std::string(test.param.name); });

std::string damaged(std::string bytes, Random& random) {
  const std::int64_t at = random.between(0, std::ssize(bytes) - 1);
  if (random.one_in(4)) return bytes.substr(0, at);
  if (random.one_in(3)) return bytes.erase(at, random.between(1, 8));
  bytes[at] = random.one_in(2) ? static_cast<char>(random.bits())
                               : bytes[random.between(0, std::ssize(bytes) - 1)];
  return bytes;
}

TEST_P(EachTarget, AcceptsItsSeedsAndSurvivesTheirDamage) {
  int refused = 0;
  for (const std::string& seed : GetParam().seeds(folder.path)) {
    EXPECT_TRUE(GetParam().run(seed, folder.path)) << seed;
    Random random(seed.size());
    for (int attempt = 0; attempt < 60; ++attempt) {
      const std::string input = damaged(seed, random);
      ASSERT_NO_THROW(refused += GetParam().run(input, folder.path) ? 0 : 1) << input;
    }
  }
  EXPECT_GT(refused, 30);
}

}  // namespace
}  // namespace plumb::fuzz
