#include "server/log.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "server/plain_text.hpp"

namespace ringfeed::server {
namespace {

using Message = spdlog::details::log_msg;

template <std::string (*text_of)(const Message&)>
class Flag : public spdlog::custom_flag_formatter {
 public:
  void format(const Message& message, const std::tm&, spdlog::memory_buf_t& line) override {
    line.append(text_of(message));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<Flag>(); }
};

std::string plain_payload(const Message& message) { return plain({message.payload.data(), message.payload.size()}); }

std::string priority(const Message& message) {
  static constexpr std::array by_level{SD_DEBUG, SD_DEBUG, SD_INFO, SD_WARNING, SD_ERR, SD_CRIT};
  return by_level.at(static_cast<std::size_t>(message.level));
}

/// The variable is inherited by processes whose stderr leads elsewhere, so it names the stream.
bool logs_to_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

}  // namespace

void start_log(LogLevel level) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<Flag<plain_payload>>('v').add_flag<Flag<priority>>('*');
  formatter->set_pattern(logs_to_journal() ? "%*%v" : "%Y-%m-%d %T %l: %v");
  spdlog::set_default_logger(spdlog::stderr_logger_mt("ringfeed"));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(static_cast<spdlog::level::level_enum>(spdlog::level::debug + std::to_underlying(level)));
}

}  // namespace ringfeed::server
