#include "client/courier.hpp"

#include <fmt/format.h>

#include <functional>
#include <mutex>
#include <sstream>
#include <utility>

#include "ringfeed/error.hpp"

namespace ringfeed::client {
namespace {

/// c10d's TCP store refuses values of more than 8 MB.
constexpr std::size_t chunk_bytes = 4 << 20;

/// What the couriers of one job, name and rank in this process pass on to the next.
struct Succession {
  int attempts = 0;
  std::vector<std::string> left_keys;
};

void with_succession(const std::string& loader, const std::string& rank, const std::function<void(Succession&)>& use) {
  struct Table {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, Succession> successions;
  };
  static auto* const table = new Table;  // Never destroyed, since loaders may outlive static destructors.
  const std::scoped_lock lock(table->mutex);
  use(table->successions[{loader, rank}]);
}

}  // namespace

Courier::Courier(std::shared_ptr<Store> store, const wire::Join& self, std::string daemon)
    : store_(std::move(store)),
      loader_(fmt::format("ringfeed/{}/{}", self.job, self.name)),
      rank_(std::to_string(self.rank)),
      daemon_(std::move(daemon)) {
  // The others have given up on such an attempt, which this rank was too late for.
  do {
    with_succession(loader_, rank_,
                    [this](Succession& own) { prefix_ = fmt::format("{}/{}", loader_, own.attempts++); });
  } while (failure());
  store_->set(daemon_key(rank_), daemon_);
}

Courier::~Courier() {
  with_succession(loader_, rank_, [this](Succession& own) {
    own.left_keys.append_range(earlier_keys_);
    own.left_keys.append_range(keys_);
    own.left_keys.push_back(daemon_key(rank_));
  });
}

std::string Courier::daemon_key(const std::string& rank) const { return fmt::format("{}/daemon/{}", prefix_, rank); }

bool Courier::is_elsewhere(int rank) {
  if (const auto known = elsewhere_.find(rank); known != elsewhere_.end()) return known->second;
  const auto daemon = store_->get(daemon_key(std::to_string(rank)));
  return daemon && elsewhere_.emplace(rank, *daemon != daemon_).first->second;
}

std::string Courier::key(const char* kind, const std::string& name) const {
  return fmt::format("{}/{}/{}/{}", prefix_, meeting_, kind, name);
}

void Courier::put(const std::string& key, std::string_view value) {
  store_->set(key, value);
  keys_.push_back(key);
}

void Courier::begin(const wire::Offer& own) {
  meeting_ = own.meeting;
  unpublished_ = own;
  unpublished_->base = {};
  blobs_.clear();
}

void Courier::upload(const wire::Blob& blob) {
  const auto fingerprint = blob.fingerprint();
  if (!blobs_.emplace(fingerprint, blob).second || store_->set_once(key("sender", fingerprint), rank_) != rank_) return;
  keys_.push_back(key("sender", fingerprint));
  const auto bytes = blob.as<char>();
  // The first chunk goes last, so that it vouches for the rest.
  for (auto chunk = (bytes.size() + chunk_bytes - 1) / chunk_bytes; chunk-- > 0;) {
    const auto name = fmt::format("{}/{}", fingerprint, chunk);
    put(key("data", name), std::string_view(bytes.data(), bytes.size()).substr(chunk * chunk_bytes, chunk_bytes));
  }
}

std::optional<wire::Blob> Courier::download(const std::string& fingerprint, std::size_t size) {
  if (const auto known = blobs_.find(fingerprint); known != blobs_.end()) return known->second;
  wire::BlobWriter writer;
  for (std::size_t chunk = 0; chunk * chunk_bytes < size; ++chunk) {
    const auto bytes = store_->get(key("data", fmt::format("{}/{}", fingerprint, chunk)));
    if (!bytes) return {};
    writer.append(std::as_bytes(std::span(*bytes)));
  }
  return blobs_[fingerprint] = std::move(writer).finish();
}

/// A line with each blob's fingerprint and size, then the message.
void Courier::publish() {
  if (!unpublished_) return;
  const auto packet = wire::pack<wire::Request>(*unpublished_);
  unpublished_.reset();
  std::string line = std::to_string(wire::protocol_version);
  for (const auto& fd : packet.fds) {
    const wire::Blob blob(fd);
    upload(blob);
    line += fmt::format(" {} {}", blob.fingerprint(), blob.size());
  }
  put(key("offer", rank_), line + '\n' + packet.body);
}

std::optional<wire::Offer> Courier::fetch(int rank) {
  const auto stored = store_->get(key("offer", std::to_string(rank)));
  if (!stored) return {};
  const auto end_of_line = stored->find('\n');
  std::istringstream line(stored->substr(0, end_of_line));
  if (int version = 0; !(line >> version) || version != wire::protocol_version) {
    throw RankError(fmt::format("rank {} runs another release of ringfeed.", rank));
  }
  wire::Packet packet{stored->substr(end_of_line + 1), {}};
  std::string fingerprint;
  for (std::size_t size = 0; line >> fingerprint >> size;) {
    const auto blob = download(fingerprint, size);
    if (!blob) return {};
    packet.fds.push_back(blob->fd());
  }
  return std::get<wire::Offer>(wire::unpack<wire::Request>(packet));
}

void Courier::finish(bool spread) {
  std::vector<std::string> left;
  with_succession(loader_, rank_, [&](Succession& own) { left.swap(own.left_keys); });
  for (const auto& old : left) store_->erase(old);
  if (!spread) return;
  publish();
  blobs_.clear();
  // Every rank has come to this meeting, so none still reads the keys of the one before.
  for (const auto& old : earlier_keys_) store_->erase(old);
  put(key("finished", rank_), "yes");
  earlier_keys_ = std::exchange(keys_, {});
}

bool Courier::has_finished(int rank) { return store_->get(key("finished", std::to_string(rank))).has_value(); }

void Courier::report_failure(const std::string& reason) { store_->set_once(prefix_ + "/failure", reason); }

std::optional<std::string> Courier::failure() { return store_->get(prefix_ + "/failure"); }

}  // namespace ringfeed::client
