#include "sources/tar.hpp"

#include <fmt/format.h>

#include "../support/checks.hpp"
#include "../support/scratch.hpp"
#include "ringfeed/error.hpp"
#include "spec/random.hpp"

namespace ringfeed::test {
namespace {

/// Makes the checksum of the header at `at` fit, so that a reader looks at what the header says.
void sign(std::string& tar, std::size_t at) {
  tar.replace(at + 148, 8, 8, ' ');
  unsigned sum = 0;
  for (const unsigned char byte : tar.substr(at, 512)) sum += byte;
  tar.replace(at + 148, 7, fmt::format("{:07o}", sum));
}

TEST(Tar, AMutatedArchiveGivesMembersWithinItOrAnError) {
  const std::tuple<std::string, char, std::string> entries[] = {
      {"pax", 'x', "14 path=a.png\n9 size=5\n"}, {"short", '0', "image"}, {"long", 'L', "a.cls"}, {"short", '0', "7"}};
  std::string intact;
  for (const auto& [name, type, content] : entries) {
    const auto at = intact.size();
    intact.append(1024, '\0').replace(at, name.size(), name).replace(at + 512, content.size(), content);
    intact.replace(at + 124, 11, fmt::format("{:011o}", content.size()))[at + 156] = type;
    sign(intact, at);
  }
  intact.append(1024, '\0');
  const Scratch folder;
  const auto names_in = [&](const std::string& tar) {
    std::vector<std::string> names;
    sources::for_each_member(sources::File(folder.write("a.tar", tar)), [&](const sources::TarMember& member) {
      EXPECT_TRUE(member.size >= 0 && member.offset + member.size <= std::ssize(tar));
      names.push_back(member.name);
    });
    return names;
  };
  ASSERT_EQ(names_in(intact), (std::vector<std::string>{"a.png", "a.cls"}));

  int refused = 0;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    spec::Random random(seed, 0, spec::Purpose::order);
    constexpr std::string_view letters = "0179 -=\n\x80\xffxLS";
    auto tar = intact;
    const auto header = 1024 * random.below(4);
    // The size, the type, and the start of the content, where a pax record is.
    for (const auto at : {124 + random.below(12), std::uint64_t{156}, 512 + random.below(23)}) {
      if (random.below(2) == 0) tar[header + at] = letters[random.below(letters.size())];
    }
    sign(tar, header);
    if (seed % 8 == 0) tar.resize(random.below(tar.size()));
    try {
      names_in(tar);
    } catch (const DataError&) {
      ++refused;
    }
  }
  EXPECT_TRUE(refused > 100 && refused < 500) << refused;
}

}  // namespace
}  // namespace ringfeed::test
