#include "server/catalog.hpp"

#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include <chrono>

#include "ringfeed/error.hpp"
#include "server/config.hpp"
#include "server/plain_text.hpp"

namespace ringfeed::server {

void Catalog::reload(const std::filesystem::path& file) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  ::sd_notify(0, fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now).c_str());
  std::string outcome;
  try {
    if (file.empty()) throw ArgumentError("the daemon was started without --config");
    // A pipe would now be empty, which is a config without datasets.
    if (std::filesystem::is_other(file)) throw ArgumentError(file.string() + " is not a file that can be read again");
    latest_ = std::make_shared<const Edition>(latest()->number + 1, load_config(file).datasets);
    outcome = fmt::format("reloaded {}: {} named datasets. Its other settings apply after a restart", file.string(),
                          latest()->datasets.size());
    spdlog::info("{}", outcome);
  } catch (const std::exception& error) {
    outcome = fmt::format("cannot reload, so the named datasets stay as they were: {}", error.what());
    spdlog::error("{}", outcome);
  }
  ::sd_notify(0, ("READY=1\nSTATUS=" + plain(outcome)).c_str());
}

}  // namespace ringfeed::server
