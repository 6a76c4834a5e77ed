// The commands that show what a daemon is doing.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <thread>
#include <tuple>
#include <utility>

#include "cli/commands.hpp"
#include "cli/connect.hpp"
#include "cli/screen.hpp"
#include "cli/table.hpp"
#include "server/plain_text.hpp"

namespace ringfeed::cli {
namespace {

using wire::Bottleneck;
using wire::LoaderStatus;

std::string mebibytes(std::int64_t bytes) { return fmt::format("{:.0f} MiB", static_cast<double>(bytes) / (1 << 20)); }

std::string percent(std::optional<double> share) { return share ? fmt::format("{:.0f}%", 100 * *share) : ""; }

std::string user_of(const LoaderStatus& loader) {
  const auto* user = ::getpwuid(static_cast<uid_t>(loader.uid));
  return user != nullptr ? user->pw_name : std::to_string(loader.uid);
}

std::string rank_of(const LoaderStatus& loader) { return fmt::format("{}/{}", loader.rank, loader.world_size); }

std::string name_of(Bottleneck bottleneck) {
  return std::array{"idle", "trainer", "loader", "ranks"}.at(std::to_underlying(bottleneck));
}

/// The daemon's own figures, with a table of its loaders below.
Lines page(const wire::DaemonStatus& status, const Lines& table) {
  Lines lines{
      server::plain(fmt::format("ringfeed {}, process {}, on {}", status.version, status.pid, status.socket)),
      fmt::format("{} workers, rings {} of {}, cache {} of {}", status.workers, mebibytes(status.ring_bytes),
                  mebibytes(status.ring_budget), mebibytes(status.cache_bytes), mebibytes(status.cache_budget))};
  if (!status.datasets.empty()) {
    const auto names = status.datasets | std::views::transform(&wire::NamedStatus::name) | std::ranges::to<Lines>();
    lines.push_back(server::plain(fmt::format("named datasets: {}", fmt::join(names, ", "))));
  }
  lines.emplace_back(status.loaders.empty() ? "no loaders" : "");
  if (!status.loaders.empty()) lines.insert(lines.end(), table.begin(), table.end());
  return lines;
}

Lines holdings(std::span<const LoaderStatus> loaders) {
  std::vector<Row> rows{{"PID", "USER", "JOB", "NAME", "RANK", "EPOCH", "BATCHES", "CACHED", "RING", "DATASET"}};
  for (const auto& loader : loaders) {
    const auto images = static_cast<double>(loader.cache_hits + loader.cache_misses);
    rows.push_back({std::to_string(loader.pid), user_of(loader), loader.job, loader.name, rank_of(loader),
                    std::to_string(loader.epoch), std::to_string(loader.batches_taken),
                    images > 0 ? percent(static_cast<double>(loader.cache_hits) / images) : "",
                    loader.ring_id == 0 ? "" : mebibytes(loader.ring_bytes) + (loader.ring_locked ? " locked" : ""),
                    fmt::format("{} ({} samples)", loader.dataset, loader.dataset_size)});
  }
  return tabulate("><<<>>>>><", std::move(rows));
}

Row pace_of_rank(const LoaderStatus& loader) {
  return {loader.job,
          user_of(loader),
          loader.name,
          rank_of(loader),
          std::to_string(loader.pid),
          std::to_string(loader.epoch),
          fmt::format("{:.0f}", loader.samples_per_second),
          loader.ring_id == 0 ? "" : fmt::format("{}/{}", loader.ring_filled, loader.ring_slots),
          percent(loader.wait_share),
          fmt::format("{:.1f}s", loader.wait_seconds),
          percent(loader.cache_hit_share),
          name_of(loader.bottleneck),
          loader.dataset};
}

/// Ranks move in step, so one that waits for the loader holds up all.
Row pace_of_job(std::span<const LoaderStatus> ranks) {
  double rate = 0;
  for (const auto& rank : ranks) rate += rank.samples_per_second;
  auto bottleneck = Bottleneck::idle;
  for (const auto cause : {Bottleneck::ranks, Bottleneck::trainer, Bottleneck::loader}) {
    if (std::ranges::contains(ranks, cause, &LoaderStatus::bottleneck)) bottleneck = cause;
  }
  const auto& worst = *std::ranges::max_element(ranks, {}, &LoaderStatus::wait_share);
  return {worst.job,
          user_of(worst),
          worst.name,
          "all",
          "",
          "",
          fmt::format("{:.0f}", rate),
          "",
          percent(worst.wait_share),
          "",
          "",
          name_of(bottleneck),
          worst.dataset};
}

Lines paces(std::vector<LoaderStatus> loaders) {
  const auto group = [](const LoaderStatus& one) {
    return std::tie(one.uid, one.job, one.name, one.world_size, one.dataset, one.dataset_size);
  };
  std::ranges::stable_sort(loaders, {}, [&](const auto& one) { return std::pair(group(one), one.rank); });
  std::vector<Row> rows{{"JOB", "USER", "NAME", "RANK", "PID", "EPOCH", "SAMPLES/S", "RING", "WAIT", "WAITED", "CACHED",
                         "BOTTLENECK", "DATASET"}};
  for (const auto ranks :
       std::views::chunk_by(loaders, [&](const auto& one, const auto& next) { return group(one) == group(next); })) {
    if (ranks.front().world_size > 1 && ranks.size() > 1) rows.push_back(pace_of_job(ranks));
    for (const auto& rank : ranks) rows.push_back(pace_of_rank(rank));
  }
  return tabulate("<<<>>>>>>>><<", std::move(rows));
}

}  // namespace

void status(const std::string& socket, bool as_json) {
  const auto status = connect(socket)->call<wire::DaemonStatus>(wire::Status());
  print(as_json ? Lines{wire::to_json(status)} : page(status, holdings(status.loaders)));
}

void top(const std::string& socket, const TopArguments& arguments) {
  const auto link = connect(socket);
  const auto view = [&] {
    const auto status = link->call<wire::DaemonStatus>(wire::Status());
    return page(status, paces(status.loaders));
  };
  const Seconds interval(arguments.interval);
  if (::isatty(STDOUT_FILENO) != 0 && !arguments.count) {
    const Screen screen;
    for (Screen::show(view()); screen.wait(interval);) Screen::show(view());
    return;
  }
  print(view());
  for (int shown = 1; shown < arguments.count.value_or(1); ++shown) {
    std::this_thread::sleep_for(interval);
    print({""});
    print(view());
  }
}

}  // namespace ringfeed::cli
