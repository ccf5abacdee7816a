#include <filesystem>
#include <iterator>
#include <string>

#include <doctest/doctest.h>

#include <pciekit/posix/file.hpp>

#include "support/temporary_folder.hpp"

using namespace pciekit;

TEST_CASE("a replaced file holds the new text and mode, and no draft is left") {
  const test::TemporaryFolder folder;
  const std::string text(100'000, 'x');
  posix::replace_file(folder / "a", "old");
  posix::replace_file(folder / "a", text, 0600);
  CHECK(posix::read_file(folder / "a") == text);
  CHECK(std::filesystem::status(folder / "a").permissions() == std::filesystem::perms{0600});
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a missing file is absent, and any other trouble is an error") {
  const test::TemporaryFolder folder;
  CHECK_FALSE(posix::read_file(folder / "none"));
  CHECK_FALSE(posix::remove_file(folder / "none"));
  CHECK_THROWS_AS(posix::read_file(folder.path()), InputError);
  CHECK_THROWS_AS(posix::read_file("/dev/zero", 10'000), InputError);
  CHECK_THROWS_AS(posix::replace_file(folder / "none/a", ""), Error);
}

TEST_CASE("only a regular file is replaced") {
  const test::TemporaryFolder folder;
  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_THROWS_AS(posix::replace_file(folder / "pipe", "text"), Error);
  CHECK(std::filesystem::is_fifo(folder / "pipe"));
}

TEST_CASE("a removed file is gone") {
  const test::TemporaryFolder folder;
  folder.write("a", "text");
  CHECK(posix::remove_file(folder / "a"));
  CHECK_FALSE(posix::read_file(folder / "a"));
}
