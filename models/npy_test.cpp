#include "models/npy.h"

#include "models/files.h"
#include "models/testing.h"

namespace plumb {
namespace {

Tensor read(const std::string& header, const std::string& data, char version = 1) {
  const ScratchFolder folder;
  write_file(folder / "x.npy",
             text("\x93NUMPY{}{}{}{}", version, '\0', static_cast<char>(header.size()), '\0') +
                 header + data);
  return read_npy(folder / "x.npy");
}

std::string header(const char* type, const char* order, const char* shape) {
  return text("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type, order, shape);
}

TEST(Npy, TakesEveryOrder) {
  const std::string data("\0\1\0\2\0\3\0\4\0\5\0\6", 12);
  EXPECT_EQ(read(header("'>i2'", "True", "(2, 3)"), data).integers(), (Integers{1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(read("{'shape': (1,), 'descr': '<i2', 'fortran_order': False}", "\1\1").integers(),
            Integers{257});
  EXPECT_EQ(read(header("'|b1'", "False", "()"), "\7").integers(), Integers{1});
}

TEST(Npy, NamesTheDamage) {
  const auto expect = [](const std::string& start, const char* cause, char version = 1) {
    EXPECT_THAT([&] { read(start, "1234", version); }, fails_with<FileError>(cause));
  };
  expect(header("'<f4'", "False", "(2,)"), "x.npy: it holds 4 bytes, but f32 [2] needs 8");
  expect(header("'<i0'", "False", "(8,)"), "its type '<i0'");
  expect(header("[('a', '<f4')]", "False", "(1,)"), "as its descr");
  expect(header("'<f4'", "Maybe", "(1,)"), "fortran_order");
  expect(header("'<f4'", "False", "(99999999999999999999,)"), "is not an extent");
  expect(header("'<f4'", "False", "(4294967296, 4294967296)"), "the limit is");
  expect(header("'<f4'", "False", "(1,)"), "its version is 9", 9);
}

}  // namespace
}  // namespace plumb
