#include "sources/folder.hpp"

#include "../support/checks.hpp"
#include "../support/scratch.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::test {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

class Scan : public testing::Test {
 protected:
  void add(const Texts& names) const {
    for (const auto& name : names) folder_.write(name);
  }

  /// With paths from the root on.
  Listing scan() const {
    auto listing = sources::scan_folder(folder_.root()).listing;
    for (auto& path : listing.paths) path.erase(0, folder_.root().size() + 1);
    return listing;
  }

  Scratch folder_;
};

TEST_F(Scan, FilesComeInTorchvisionsOrder) {
  // Python's sorted(os.walk(...)): by each directory's whole path, then by name.
  const Texts files{"B/x.png",   "a/10.jpg",    "a/9.JPG",      "a/z.webp",
                    "a/s/x.bmp", "a/s-1/x.bmp", "a/s/t/x.jpeg", "é/x.png"};
  add(files);
  const auto listing = scan();
  EXPECT_EQ(listing.classes, (Texts{"B", "a", "é"}));
  EXPECT_EQ(listing.paths, files);
  EXPECT_EQ(listing.labels, (Indices{0, 1, 1, 1, 1, 1, 1, 2}));
}

TEST_F(Scan, ClutterIsSkippedAndAnEmptyClassKeepsItsNumber) {
  add({".ipynb_checkpoints/x.jpg", "__MACOSX/x.jpg", "top.jpg", "a/notes.txt", "b/._x.jpg", "b/.old/x.jpg", "b/x.jpg"});
  const auto listing = scan();
  EXPECT_EQ(listing.classes, (Texts{"a", "b"}));
  EXPECT_EQ(listing.paths, Texts{"b/x.jpg"});
  EXPECT_EQ(listing.labels, Indices{1});
}

TEST_F(Scan, LinksAreFollowedOnce) {
  add({"a/real/x.jpg", ".store/y.jpg"});
  fs::create_directory_symlink("real", folder_.path("a/alias"));
  fs::create_directory_symlink("..", folder_.path("a/root"));
  fs::create_directory_symlink("..", folder_.path("a/real/up"));
  fs::create_directory_symlink("self", folder_.path("a/self"));
  fs::create_directory_symlink(".store", folder_.path("b"));
  EXPECT_EQ(scan().paths, (Texts{"a/real/x.jpg", "b/y.jpg"}));
}

TEST_F(Scan, AFolderWithoutClassesIsAnError) {
  add({"x.jpg"});
  EXPECT_TRUE(fails_with<DataError>("use Images", [&] { scan(); }));
  EXPECT_TRUE(fails_with<DataError>(folder_.path("gone"), [&] { sources::scan_folder(folder_.path("gone")); }));
}

TEST_F(Scan, AnIndexKnowsWhenAFileWasAdded) {
  add({"a/deep/x.jpg"});
  sources::FileIndex index;
  ASSERT_TRUE(eventually([&] {
    index = sources::scan_folder(folder_.root());
    return index.is_current();
  }));
  add({"a/deep/y.jpg"});
  EXPECT_FALSE(index.is_current());
}

}  // namespace
}  // namespace ringfeed::test
