#include "server/config.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <tuple>

#include "../support/checks.hpp"
#include "../support/scratch.hpp"
#include "spec/encoding.hpp"

namespace ringfeed::test {
namespace {

namespace fs = std::filesystem;
using server::Bytes;
using Texts = std::vector<std::string>;

TEST(Config, SettingsAreReadAndPathsStartAtTheFile) {
  const Scratch folder;
  const auto config = server::load_config(folder.write("a.yaml", R"(
socket: run/control
workers: 3
cache: 2 GiB
log_level: error
rings: {memory: 512M, slots: 4, lock: false}
datasets:
  train:
    image_folder:
      root: photos
      transform:
        - resize: 256
        - center_crop: [200, 224]
        - to_tensor
)"));
  EXPECT_EQ(config.socket, folder.path("run/control"));
  EXPECT_EQ(config.workers, 3);
  EXPECT_EQ(config.cache, Bytes{2U << 30});
  EXPECT_EQ(config.log_level, server::LogLevel::error);
  EXPECT_EQ(config.rings.memory, Bytes{512U << 20});
  EXPECT_EQ(config.rings.slots, 4);
  EXPECT_FALSE(config.rings.lock);
  const Dataset train = ImageFolder{folder.path("photos"), {resize{256}, center_crop{{200, 224}}, to_tensor{}}};
  EXPECT_EQ(spec::serialize(config.datasets.at("train")), spec::serialize(train));
}

TEST(Config, AnEmptyFileLeavesTheDefaults) {
  const Scratch folder;
  const auto config = server::load_config(folder.write("a.yaml", "# workers: 3\n"));
  EXPECT_FALSE(config.workers);
  EXPECT_TRUE(config.rings.lock);
}

TEST(Config, EveryKindOfLineEndWorks) {
  const Scratch folder;
  for (const auto* text : {"# a\nworkers: 3\n", "# a\r\nworkers: 3\r\n", "# a\rworkers: 3\r"}) {
    EXPECT_EQ(server::load_config(folder.write("a.yaml", text)).workers, 3);
  }
}

TEST(Config, AByteOrderMarkAndATildeWork) {
  const Scratch folder;
  const auto config = server::load_config(folder.write("a.yaml", "\xef\xbb\xbfsocket: ~/control\r\ncache: 8G\r\n"));
  EXPECT_EQ(config.socket, fs::path(std::getenv("HOME")) / "control");
  EXPECT_EQ(config.cache, Bytes{std::size_t{8} << 30});
}

TEST(Config, AnErrorGivesFileLineAndKey) {
  const Scratch folder;
  const std::string steps = "datasets:\n  a:\n    image_folder:\n      root: x\n      transform:\n      - resize: 8\n";
  const std::vector<std::tuple<std::string, int, std::string>> faults{
      {"workers: 2\nwrokers: 2", 2, "wrokers: unknown key"},
      {"\nworkers: many", 2, "workers: expected a whole number"},
      {"workers: 0", 1, "workers: expected a number from 1"},
      {"workers: 2\n\nworkers: 3", 3, "workers is given twice"},
      {"rings:\n  lock: true\n  slots: 1", 3, "rings.slots:"},
      {"rings:\n  memory: lots", 2, "rings.memory: expected a size"},
      {"log_level: loud", 1, "log_level:"},
      {"socket: /" + std::string(200, 'x'), 1, "socket:"},
      {"workers: 2\ncache: a: b", 2, ""},
      {"rings:\n\tslots: 4\n\tlock: true", 2, "illegal map value. YAML is indented with spaces"},
      {"workers:\u00a02\ncache: 1G", 2, "illegal map value. A colon here or above is followed by a no-break space"},
      {"- workers", 1, "expected lines"},
      {steps + "      - blur", 7, "datasets.a.image_folder.transform.1:"},
      {steps + "      - center_crop: -1", 7, "datasets.a.image_folder.transform.1:"},
  };
  for (const auto& [text, line, words] : faults) {
    const auto file = folder.write("a.yaml", text);
    EXPECT_TRUE(fails_with<ArgumentError>(fmt::format("{}:{}: {}", file, line, words), [&] {
      server::load_config(file);
    })) << text;
  }
  EXPECT_TRUE(fails_with<ArgumentError>("b.yaml: No such file", [&] { server::load_config(folder.path("b.yaml")); }));
}

TEST(Config, SizesAreBinaryUnlessTheUnitIsDecimal) {
  const std::map<std::string, std::size_t> sizes{{"0", 0},           {"4096", 4096},        {"7 B", 7},
                                                 {"2k", 2048},       {"512M", 512U << 20},  {"1.5 GiB", 3U << 29},
                                                 {"1Ti", 1UL << 40}, {"8GB", 8'000'000'000}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(server::parse_bytes(text), Bytes{bytes}) << text;
  for (const auto* text : {"", "G", "-1", "1X", "1iB", "1GBs", "inf", "nan", "9999999T"}) {
    EXPECT_THROW(server::parse_bytes(text), ArgumentError) << text;
  }
}

}  // namespace
}  // namespace ringfeed::test
